import { expect, test } from "vitest";
import { service, slice, TERMINATING } from "../../../../test/support/services.ts";
import { proxiedPorts } from "../service-ports.ts";
import { updateScript } from "./nft-script.ts";
import { peersOf } from "./peers.ts";
import { ruleset } from "./ruleset.ts";
import { portChains } from "./service-chains.ts";
import { staleFlows } from "./stale-flows.ts";
import { checkNetworkTools } from "./tools.ts";

const node = { name: "here", podCidr: "10.244.0.0/24", zone: "east" };
const web = (spec = {}, more = {}) => service("web", { clusterIP: "10.96.0.9", ...spec }, more);
const nodePort = { ports: [{ name: "http", port: 80, nodePort: 30080 }] };
const near = { address: "10.244.0.2", nodeName: "here" };
const far = { address: "10.244.1.2", nodeName: "there" };

function tableOf(...pairs) {
  const ports = pairs.flatMap(([each, endpoints]) => proxiedPorts(each, [slice(each.metadata.name, endpoints)]));
  return ruleset({
    ...{ node, names: { bridge: "b", tunnel: "t" }, gateway: "10.244.0.1", dnsPort: 53, tunnelId: 1, peers: [] },
    ports: ports.map((port) => ({ ...port, ...portChains(port, node) })),
  });
}

/** The endpoints that a chain can lead to, leaving out rules that apply only to some sources. */
function targetsOf(table, chain) {
  const rules = table.chains.get(chain).rules.filter((rule) => !/^(ip saddr|fib)/.test(rule));
  return rules.flatMap((rule) => [
    ...(rule.match(/10\.244\.\d+\.\d+|^drop$/g) ?? []),
    ...Array.from(rule.matchAll(/goto (\w+)/g), ([, next]) => targetsOf(table, next)).flat(),
  ]);
}

function reached(table, map, key) {
  if (table.collections.get(`unserved_${map}`).elements.includes(key)) return "refused";
  const element = table.collections.get(map).elements.find((each) => each.startsWith(`${key} :`));
  return element && targetsOf(table, element.split("goto ")[1]);
}

const both = [near.address, far.address];
const draining = { ...near, conditions: TERMINATING };
const unready = { ...near, conditions: { ready: false, serving: false } };
const meantFor = (endpoint, name) => ({ ...endpoint, hints: { forZones: [{ name }] } });
test.each([
  ["those meant for its zone", {}, [meantFor(near, "west"), meantFor(far, "east")], [far.address], [far.address]],
  ["all, if some have no hint", {}, [near, meantFor(far, "east")], both, both],
  ["every ready endpoint", {}, [near, far], both, both],
  ["no endpoint that is not ready", {}, [unready, far], [far.address], [far.address]],
  ["no terminating endpoint while one is ready", {}, [draining, far], [far.address], [far.address]],
  ["a terminating endpoint as a last resort", {}, [draining], [near.address], [near.address]],
  ["a refusal when there is none", {}, [unready], "refused", "refused"],
  ["every endpoint under affinity", { sessionAffinity: "ClientIP" }, [near, far], both, both],
  ["this node's from inside", { internalTrafficPolicy: "Local" }, [near, far], [near.address], both],
  ["this node's from outside", { externalTrafficPolicy: "Local" }, [near, far], both, [near.address]],
  ["this node's last resort", { externalTrafficPolicy: "Local" }, [draining, far], [far.address], [near.address]],
  ["nothing if this node has none", { externalTrafficPolicy: "Local" }, [far], [far.address], ["drop"]],
])("a Service leads to %s", (_name, spec, endpoints, inside, outside) => {
  const table = tableOf([web({ ...nodePort, ...spec }), endpoints]);
  expect(reached(table, "addresses", "10.96.0.9 . tcp . 80")).toEqual(inside);
  expect(reached(table, "node_ports", "tcp . 30080")).toEqual(outside);
});

test("an external address cannot take over another Service's cluster address", () => {
  const other = service("other", { clusterIP: "10.96.0.7", externalIPs: ["10.96.0.9", "192.0.2.1"] });
  const table = tableOf([other, [far]], [web(), [near]]);
  expect(reached(table, "addresses", "10.96.0.9 . tcp . 80")).toEqual([near.address]);
  expect(reached(table, "addresses", "192.0.2.1 . tcp . 80")).toEqual([far.address]);
});

test("source ranges that name no IPv4 address close a load balancer", () => {
  const status = { loadBalancer: { ingress: [{ ip: "192.0.2.1" }] } };
  const table = tableOf([web({ loadBalancerSourceRanges: ["2001:db8::/32"] }, { status }), [near]]);
  expect(reached(table, "addresses", "192.0.2.1 . tcp . 80")).toEqual(["drop"]);
});

test("no text from an object reaches a rule", () => {
  const text = "odd; text }";
  const spec = { externalIPs: [text], loadBalancerSourceRanges: [text], sessionAffinity: "ClientIP" };
  const ports = [...nodePort.ports, { name: text, port: 81, protocol: text }];
  const odd = service(text, { ...spec, ports, clusterIP: "10.96.0.9" });
  const script = updateScript("t", undefined, tableOf([odd, [{ ...near, nodeName: text }, text]]));
  expect(script).toContain("dnat to 10.244.0.2:8080");
  expect(script).not.toContain("odd");
});

test("an update touches only what differs, so that other clients keep their affinity", () => {
  const sticky = web({ sessionAffinity: "ClientIP" });
  const [one, two] = [tableOf([sticky, [near]]), tableOf([sticky, [near, far]])];
  const kept = [...one.collections.keys()].find((name) => name.startsWith("sticky_"));
  expect(updateScript("t", one, tableOf([sticky, [near]]))).toBe("");
  expect(updateScript("t", two, one)).toMatch(/^delete set ip t sticky_/m);
  expect(updateScript("t", two, one)).not.toMatch(new RegExp(`(set|chain) ip t ${kept}|delete table`));
  expect(updateScript("t", undefined, one)).toContain("delete table ip t");
});

test("UDP flows are forgotten when their endpoint goes, or when the first one comes", () => {
  const ports = [{ name: "http", port: 53, protocol: "UDP" }];
  const udp = (...endpoints) => proxiedPorts(web({ ports }), [slice("web", endpoints, { protocol: "UDP" })]);
  const entrance = { address: "10.96.0.9", port: 53 };
  expect(staleFlows(udp(), udp(near))).toEqual([entrance]);
  expect(staleFlows(udp(near), udp(near, far))).toEqual([]);
  expect(staleFlows(udp(near, far), udp(far))).toEqual([{ ...entrance, sentTo: "10.244.0.2:8080" }]);
  expect(staleFlows(proxiedPorts(web(), [slice("web", [near])]), [])).toEqual([]);
});

test("peers are the other containerd nodes whose ranges leave this node's alone", () => {
  const nodeAt = (address, podCIDR, runtime = "containerd") => ({
    metadata: { labels: { "flotilla.dev/runtime": runtime } },
    spec: { podCIDR },
    status: { addresses: [{ type: "InternalIP", address }] },
  });
  const nodes = [
    nodeAt("192.0.2.1", node.podCidr),
    nodeAt("192.0.2.2", "10.244.1.0/24"),
    nodeAt("192.0.2.3", "10.244.2.0/24", "simulated"),
    nodeAt("192.0.2.4", "10.244.0.0/16"),
    nodeAt("192.0.2.5", "192.0.2.0/24"),
    nodeAt("192.0.2.6", undefined),
  ];
  const peers = peersOf({ address: "192.0.2.1", podCidr: node.podCidr }, nodes);
  expect(peers).toEqual([{ address: "192.0.2.2", podCidr: "10.244.1.0/24" }]);
});

test("a missing nft is named with its package", () => {
  const allButNft = (tool) => (tool === "nft" ? undefined : `/sbin/${tool}`);
  expect(() => checkNetworkTools(allButNft)).toThrow(/Cannot find nft .*apt install nftables\)/);
});
