/** Three nodes and a client outside the cluster, each on a host of its own. The tests build on each other. */

import { afterAll, beforeAll, expect, test } from "vitest";
import {
  connectHosts,
  eventually,
  FLOTILLA,
  type Host,
  type Kubectl,
  shellPod,
  startFlotilla,
  startHost,
} from "./support/host.ts";
import { createToken, serviceFor, startAgent, untilNodeReady, WITNESS_PATH, witnessPod } from "./support/machines.ts";

const ALL = { app: "witness" };
let hosts: Host[] = [];
let one: Host, two: Host, three: Host, outside: Host;
let links: string[];
let cluster: Awaited<ReturnType<typeof startFlotilla>>;
let kubectl: Kubectl;
let agentTwo: Awaited<ReturnType<typeof startAgent>>;
let podIp: Record<string, string>;

beforeAll(async () => {
  hosts = await Promise.all([1, 2, 3, 9].map((n) => startHost({ name: `node-${n}`, address: `172.30.0.${n}` })));
  [one, two, three, outside] = hosts;
  links = await Promise.all(hosts.slice(1).map((host) => connectHosts(one, host)));
  // As on a machine with Docker, and one with a name server of its own.
  await two.sh("iptables -P FORWARD DROP");
  three.start([process.execPath, "-e", "require('dgram').createSocket('udp4').bind(53)"]);

  cluster = await startFlotilla(one, ["--bind", "0.0.0.0"]);
  kubectl = cluster.kubectl;
  const join = ["--server", `https://${one.address}:6443`, "--token", await createToken(one, cluster.kubeconfig)];
  [agentTwo] = await Promise.all([two, three].map((host) => startAgent(host, kubectl, join)));
  const hostPort = { ports: [{ containerPort: 8080, hostPort: 8081 }] };
  await kubectl.apply(witnessPod("a", "node-1"), witnessPod("b", "node-2", hostPort), witnessPod("c", "node-3"));
  await Promise.all(["a", "b", "c"].map(kubectl.ready));
  const { items } = await kubectl.get("pods");
  podIp = Object.fromEntries(items.map(({ metadata, status }) => [metadata.name, status.podIP]));
});
afterAll(() => Promise.all(hosts.map((host) => host.stop())));

/** The different answers that a pod (by name) or a host gets from witnesses, as "POD CLIENT_ADDRESS". */
async function answers(from, target, times = 1) {
  const script = `for i in $(seq ${times}); do timeout 3 busybox wget -qO- http://${target}/${WITNESS_PATH} || exit 1; done`;
  const output = await (typeof from === "string" ? kubectl("exec", from, "--", "sh", "-c", script) : from.sh(script));
  return [...new Set(output.split("\n"))].sort();
}

async function answering(from, target, times = 40) {
  return [...new Set((await answers(from, target, times)).map((answer) => answer.split(" ")[0]))];
}

async function expose(name, selector, spec) {
  await kubectl.apply(serviceFor(name, selector, spec));
  const { clusterIP, ports } = (await kubectl.get("service", name)).spec;
  return { clusterIP, nodePort: ports[0].nodePort };
}

const until = (attempt, expected) => eventually(async () => expect(await attempt()).toEqual(expected), 30_000);
const curlExit = async (host, target) => (await host.run(["curl", "-sm2", target])).code;
const [REFUSED, TIMED_OUT] = [7, 28];

test("pods reach each other across nodes under their own addresses, and the outside under the node's", async () => {
  for (const [from, to] of ["ab", "bc", "ca"])
    await until(() => answers(from, `${podIp[to]}:8080`), [`${to} ${podIp[from]}`]);
  expect(await kubectl("exec", "b", "--", "sh", "-c", `timeout 9 wget -qO- ${podIp.c}:8080/large | wc -c`)).toBe(
    "300000",
  );
  expect(await kubectl("get", "--raw", "/api/v1/namespaces/default/pods/c:8080/proxy/cgi-bin/who")).toMatch(/^c /);
  expect(await kubectl("logs", "b")).toBe("witness b is listening");
  expect(await answers(outside, `${two.address}:8081`)).toEqual([`b ${outside.address}`]);

  const server = "require('http').createServer((q, r) => r.end('out ' + q.socket.remoteAddress)).listen(80, '0.0.0.0')";
  outside.start([process.execPath, "-e", server]);
  await until(() => answers("b", outside.address), [`out ${two.address}`]);
});

test("a Service reaches every node's pods, by name, from hosts, by its node port and as a load balancer", async () => {
  const { clusterIP, nodePort } = await expose("all", ALL, { type: "LoadBalancer", externalIPs: ["172.30.0.77"] });
  await outside.sh(`ip route add 172.30.0.77 via ${three.address}`);
  const ways = [
    ...["a", "b", "c"].map((pod) => [pod, "all"]),
    [two, clusterIP],
    [two, `127.0.0.1:${nodePort}`],
    [outside, `${two.address}:${nodePort}`],
    [outside, three.address],
    [outside, "172.30.0.77"],
  ];
  for (const [from, target] of ways) await until(() => answering(from, target), ["a", "b", "c"]);
  const { ingress } = (await kubectl.get("service", "all")).status.loadBalancer;
  expect(ingress.map(({ ip }) => ip)).toEqual([one, two, three].map(({ address }) => address));
  await kubectl("exec", "c", "--", "timeout", "5", "nc", "kubernetes.default", "443", "-e", "true");

  await kubectl(
    "patch",
    "service",
    "all",
    "-p",
    JSON.stringify({ spec: { loadBalancerSourceRanges: [`${two.address}/32`] } }),
  );
  await until(() => curlExit(outside, three.address), TIMED_OUT);
});

test("traffic policies keep connections on a node, and affinity keeps them on a pod", async () => {
  const local = { type: "NodePort", internalTrafficPolicy: "Local", externalTrafficPolicy: "Local" };
  const { clusterIP, nodePort } = await expose("local", { name: "b" }, local);
  await until(() => answers(outside, `${two.address}:${nodePort}`), [`b ${outside.address}`]);
  await until(() => answering("b", "local", 1), ["b"]);
  await until(() => answering(one, `${one.address}:${nodePort}`, 1), ["b"]);
  expect([await curlExit(outside, `${one.address}:${nodePort}`), await curlExit(one, clusterIP)]).toEqual([
    TIMED_OUT,
    TIMED_OUT,
  ]);

  await expose("sticky", ALL, { sessionAffinity: "ClientIP" });
  const [chosen] = await eventually(() => answering("a", "sticky", 1));
  const empty = await expose("empty", { app: "nothing" }, { type: "NodePort" });
  await until(() => curlExit(one, empty.clusterIP), REFUSED);
  const fromPod = await kubectl.attempt(["exec", "a", "--", "timeout", "3", "wget", "-qO-", "empty"]);
  expect(fromPod.stderr).toContain("Connection refused");
  expect(await answering("a", "sticky")).toEqual([chosen]);

  await kubectl("delete", "service", "sticky");
  await eventually(async () => expect(await one.sh("nft list ruleset")).not.toContain("sticky_"));
  expect(cluster.server.output.stderr).not.toContain("network");
});

test("a UDP client that keeps one socket follows the Service's endpoints", async () => {
  const { clusterIP } = await expose("udp", undefined, { ports: [{ port: 7, protocol: "UDP" }] });
  const serve = `for (const port of [7001, 7002]) {
    const socket = require("dgram").createSocket("udp4", (_, to) => socket.send(String(port), to.port, to.address));
    socket.bind(port);
  }`;
  const ask = `const socket = require("dgram").createSocket("udp4", (reply) => console.log(String(reply)));
    setInterval(() => socket.send("?", 7, process.argv[1], () => {}), 100);`;
  outside.start([process.execPath, "-e", serve]);
  const client = one.start([process.execPath, "-e", ask, clusterIP]);
  for (const port of [7001, 7002]) {
    await kubectl.apply({
      ...{ apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", addressType: "IPv4" },
      metadata: { name: "udp", labels: { "kubernetes.io/service-name": "udp" } },
      ports: [{ name: "", port, protocol: "UDP" }],
      endpoints: [{ addresses: [outside.address] }],
    });
    await until(() => client.output.stdout.endsWith(`${port}\n`), true);
  }
  await client.kill();
});

test("a joined node's server wants a known caller with leave, and validate reaches it through the API", async () => {
  const bearer = `Authorization: Bearer ${await kubectl("create", "token", "default")}`;
  const statusOf = (path, header) =>
    outside.sh('curl -sko /dev/null -w "%{http_code}" -H "$2" "https://$1"', `${two.address}:10250/${path}`, header);
  for (const path of ["healthz", "pods", "stats/summary", "containerLogs/default/b/main", "exec/default/b/main"]) {
    expect([await statusOf(path, "Authorization:"), await statusOf(path, bearer)], path).toEqual(["401", "403"]);
  }
  const validated = await one.run([...FLOTILLA, "validate", "--nodes=3", "--kubeconfig", cluster.kubeconfig]);
  expect(validated).toMatchObject({ code: 0, stdout: expect.stringContaining("3 healthy nodes") });
});

test("pods, Services and names work while an agent is stopped, and it comes back without a token", async () => {
  const { clusterIP } = (await kubectl.get("service", "all")).spec;
  const before = (await kubectl.get("pod", "b")).status.containerStatuses[0].containerID;
  expect((await agentTwo.kill()).code).toBe(0);
  expect(await answering(two, clusterIP)).toEqual(["a", "b", "c"]);
  const inPod = 'nsenter --net="$(ls -d /run/flotilla/*/state/*/netns/* | head -1)"';
  const gateway = podIp.b.replace(/\d+$/, "1");
  const lookUp = `${inPod} busybox nslookup -type=a all.default.svc.cluster.local ${gateway}`;
  expect(await two.sh(lookUp)).toContain(clusterIP);
  agentTwo = await startAgent(two, kubectl);
  await until(() => answering("b", "all"), ["a", "b", "c"]);
  expect((await kubectl.get("pod", "b")).status.containerStatuses[0].containerID).toBe(before);
});

const MARKER = "sleep 86399";
const copiesOn = async (host) => Number((await host.run(["pgrep", "-cfx", MARKER])).stdout);
const workerNodes = async () =>
  (await kubectl.get("pods", "-l", "app=worker")).items.map(({ spec }) => spec.nodeName).sort();

test("a partitioned node's pod is replaced, and the node returns without a duplicate", async () => {
  const tolerations = ["not-ready", "unreachable"].map((problem) => ({
    ...{ key: `node.kubernetes.io/${problem}`, operator: "Exists", effect: "NoExecute" },
    tolerationSeconds: 1,
  }));
  const labels = { app: "worker" };
  const template = { metadata: { labels }, spec: shellPod("", `exec ${MARKER}`, { spec: { tolerations } }).spec };
  await kubectl("cordon", "node-1", "node-3");
  const spec = { replicas: 1, selector: { matchLabels: labels }, template };
  await kubectl.apply({ apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "worker" }, spec });
  await until(() => copiesOn(two), 1);
  await kubectl("uncordon", "node-3");

  await one.sh(`ip link set ${links[0]} down`);
  await eventually(async () => expect(await copiesOn(three)).toBe(1), 150_000);
  expect(await copiesOn(two)).toBe(1);
  await until(() => answering("a", "all"), ["a", "c"]);

  await one.sh(`ip link set ${links[0]} up`);
  await untilNodeReady(kubectl, "node-2");
  await eventually(async () => expect(await workerNodes()).toEqual(["node-3"]));
  expect([await copiesOn(two), await copiesOn(three)]).toEqual([0, 1]);
  await until(() => answering("b", "all"), ["a", "b", "c"]);
});

test("a killed node's pod is replaced, and its routes go with its Node", async () => {
  const { podCIDR } = (await kubectl.get("node", "node-3")).spec;
  await three.stop();
  await eventually(async () => expect(await copiesOn(two)).toBe(1), 150_000);
  await until(() => answering("b", "all"), ["a", "b"]);
  expect(await one.sh("ip route")).toContain(podCIDR);
  await kubectl("delete", "node", "node-3");
  await eventually(async () => expect(await one.sh("ip route")).not.toContain(podCIDR));
});

test("stopping a cluster, or resetting after a crash, leaves no device and no rule", async () => {
  const traces = (host) => host.sh("ip -brief link; nft list tables; iptables -S; iptables -t nat -S");
  for (const host of [one, two]) expect(await traces(host)).toContain("flotunnel");
  await Promise.all([cluster.stop(), agentTwo.kill("SIGKILL")]);
  await two.sh('"$@"', ...FLOTILLA, "reset", "--data-dir", agentTwo.dataDir);
  for (const host of [one, two]) expect(await traces(host)).not.toMatch(/flotilla|flotunnel/);
});
