import { expect, test } from "vitest";
import { dnsConfigOf, hostnameOf, hostsFileOf, parseResolvConf } from "./dns.ts";
import { environmentOf } from "./environment.ts";
import { expand } from "./expand.ts";
import { isImageName, loginsFor } from "./image-names.ts";
import { checkNonRoot } from "./security.ts";

const podWith = (spec) => ({
  metadata: { name: "app", namespace: "shop", labels: { tier: "web" } },
  spec: { containers: [], ...spec },
});

test.each([
  ["$(A)-$(B)", "1-$(B)"],
  ["$$(A) $$$(A)", "$(A) $1"],
  ["$A $( $(A", "$A $( $(A"],
])("expanding %s", (text, want) => {
  expect(expand(text, new Map([["A", "1"]]))).toBe(want);
});

test("variables come from Services, the pod and the node, and later ones see earlier ones", async () => {
  const resource = (name, divisor) => ({ resourceFieldRef: { resource: name, divisor } });
  const env = [
    { name: "URL", value: "http://$(MY_DB_SERVICE_HOST):$(MY_DB_SERVICE_PORT_SQL)" },
    { name: "TIER", valueFrom: { fieldRef: { fieldPath: "metadata.labels['tier']" } } },
    { name: "CORES", valueFrom: resource("requests.cpu") },
    { name: "MEMORY", valueFrom: resource("limits.memory", "1Mi") },
  ];
  const self = { pod: podWith({}), node: { status: { allocatable: { memory: "2Gi" } } } };
  const services = [
    { metadata: { name: "my-db" }, spec: { clusterIP: "10.96.0.9", ports: [{ name: "sql", port: 5432 }] } },
    { metadata: { name: "headless" }, spec: { clusterIP: "None", ports: [{ port: 1 }] } },
  ];
  const variables = await environmentOf({ env, resources: { requests: { cpu: "1100m" } } }, { self, services });
  expect(Object.fromEntries(variables)).toMatchObject({
    URL: "http://10.96.0.9:5432",
    MY_DB_PORT_5432_TCP: "tcp://10.96.0.9:5432",
    TIER: "web",
    CORES: "2",
    MEMORY: "2048",
  });
  expect(variables.has("HEADLESS_SERVICE_HOST")).toBe(false);
});

test("a resolver on the host's loopback is reached through the node, unless the pod shares that loopback", () => {
  const host = parseResolvConf("nameserver 127.0.0.53\nnameserver 192.0.2.1\n");
  const serversOf = (spec) => dnsConfigOf(podWith({ dnsPolicy: "Default", ...spec }), host, "10.244.0.1").servers;
  expect(serversOf({})).toEqual(["10.244.0.1", "192.0.2.1"]);
  expect(serversOf({ hostNetwork: true })).toEqual(["127.0.0.53", "192.0.2.1"]);
});

test("the DNS policy chooses the servers, and dnsConfig is merged in", () => {
  const host = parseResolvConf("# comment\nnameserver 192.0.2.1\nsearch corp.example.\noptions edns0\n");
  const configOf = (spec) => dnsConfigOf(podWith(spec), host, "10.96.0.10");
  expect(configOf({ dnsConfig: { options: [{ name: "ndots", value: "2" }] } })).toEqual({
    servers: ["10.96.0.10"],
    searches: ["shop.svc.cluster.local", "svc.cluster.local", "cluster.local", "corp.example"],
    options: ["ndots:2"],
  });
  expect(configOf({ hostNetwork: true })).toEqual({
    servers: ["192.0.2.1"],
    searches: ["corp.example"],
    options: ["edns0"],
  });
  expect(configOf({ hostNetwork: true, dnsPolicy: "ClusterFirstWithHostNet" }).servers).toEqual(["10.96.0.10"]);
  expect(configOf({ dnsPolicy: "None", dnsConfig: { nameservers: ["192.0.2.7"] } }).servers).toEqual(["192.0.2.7"]);
});

test("a pod with a subdomain has a full name", () => {
  const spec = { hostname: "db-0", subdomain: "db", hostAliases: [{ ip: "192.0.2.5", hostnames: ["a", "b"] }] };
  const full = "db-0.db.shop.svc.cluster.local";
  expect([hostnameOf(podWith(spec)), hostnameOf(podWith({ ...spec, setHostnameAsFQDN: true }))]).toEqual([
    "db-0",
    full,
  ]);
  const lines = hostsFileOf(podWith(spec), ["10.244.0.5"], "").split("\n");
  expect(lines).toEqual(expect.arrayContaining([`10.244.0.5\t${full}\tdb-0`, "192.0.2.5\ta\tb"]));
});

test("a login goes only to the registry and path that it names", () => {
  const keys = ["https://index.docker.io/v1/", "*.example.com", "reg.example.com/team", "reg.example.com:5000"];
  const auths = Object.fromEntries(keys.map((key, index) => [key, { auth: btoa(`user${index}:pass:word`) }]));
  const secrets = [{ data: { ".dockerconfigjson": btoa(JSON.stringify({ auths })) } }];
  const usersFor = (image) => loginsFor(image, secrets).map(({ username }) => username);
  expect(loginsFor("library/web", secrets)).toEqual([{ username: "user0", password: "pass:word" }]);
  expect(usersFor("reg.example.com/team/web:1")).toEqual(["user2", "user1"]);
  expect(usersFor("reg.example.com:5000/web")).toEqual(["user3"]);
  expect(usersFor("reg.example.com.other.test/web")).toEqual([]);
  expect(["web", "127.0.0.1:5000/a/b-c:v1.2", "Web", "web:"].map(isImageName)).toEqual([true, true, false, false]);
});

test("runAsNonRoot needs a numeric user other than 0", () => {
  const check = (runAsUser, user) => () =>
    checkNonRoot(podWith({ securityContext: { runAsNonRoot: true } }), { securityContext: { runAsUser } }, { user });
  expect(check(undefined, undefined)).toThrow("will run as root");
  expect(check(undefined, "www")).toThrow("non-numeric user (www)");
  expect(check(0, 1000)).toThrow("breaks non-root policy");
  expect(check(1000, undefined)).not.toThrow();
});
