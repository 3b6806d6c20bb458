import fc from "fast-check";
import { expect, test } from "vitest";
import { addressAt, containsIp, expectCidr, formatCidr, formatIp, parseCidr, parseIp, subnetAt } from "./ip.ts";

test.each([
  ["10.0.0.1", "10.0.0.1"],
  ["010.0.0.1", "10.0.0.1"],
  ["::ffff:10.0.0.1", "10.0.0.1"],
  ["::", "::"],
  ["::1", "::1"],
  ["FD00:0:0:0:0:0:0:0", "fd00::"],
  ["1:0:0:2:0:0:0:3", "1:0:0:2::3"],
  ["1:0:2:3:4:5:6:7", "1:0:2:3:4:5:6:7"],
  ...["", "1.2.3", "1.2.3.256", " 1.2.3.4", "1::2::3", ":1", "1:2:3:4:5:6:7::8", "fe80::1%eth0"].map((bad) => [
    bad,
    undefined,
  ]),
])("%j reads as %s", (text, canonical) => {
  const ip = parseIp(text);
  expect(ip && formatIp(ip)).toBe(canonical);
});

test("IPv6 addresses are written as a URL writes them", () => {
  const groups = fc.array(fc.constantFrom("0", "0", "1", "abc0"), { minLength: 8, maxLength: 8 });
  const property = fc.property(groups, (parts) => {
    const text = parts.join(":");
    expect(`[${formatIp(parseIp(text))}]`).toBe(new URL(`http://[${text}]`).hostname);
  });
  fc.assert(property, { seed: 1 });
});

test("ranges are counted from their network address", () => {
  const cidr = expectCidr("10.244.7.9/16");
  expect(formatCidr(cidr)).toBe("10.244.0.0/16");
  expect(formatIp(addressAt(cidr, 258))).toBe("10.244.1.2");
  expect(formatCidr(subnetAt(cidr, 24, 255))).toBe("10.244.255.0/24");
  expect(subnetAt(cidr, 24, 256)).toBeUndefined();
  expect(containsIp(cidr, parseIp("10.244.255.255"))).toBe(true);
  expect(containsIp(cidr, parseIp("10.245.0.0"))).toBe(false);
  expect(["10.0.0.0/33", "10.0.0.0", "::/129"].map(parseCidr)).toEqual([undefined, undefined, undefined]);
});
