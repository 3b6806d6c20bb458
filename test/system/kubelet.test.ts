/** Flotilla's node and Kubernetes' each join the other's control plane. */

import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { connectHosts, eventually, startFlotilla, startHost, startKubernetes } from "./support/host.ts";
import { createToken, serviceFor, startAgent, untilNodeReady, WITNESS_PATH, witnessPod } from "./support/machines.ts";

async function twoHosts() {
  const hosts = await Promise.all([1, 2].map((n) => startHost({ name: `node-${n}`, address: `172.30.0.${n}` })));
  onTestFinished(async () => void (await Promise.all(hosts.map((host) => host.stop()))));
  await connectHosts(...hosts);
  return hosts;
}

/** Runs a pod wherever the scheduler puts it, uses it, and gives it back as it was. */
async function runWitness(kubectl, nodeName) {
  await kubectl.apply(witnessPod("a", undefined));
  await kubectl.ready("a");
  const [pod, node] = [await kubectl.get("pod", "a"), await kubectl.get("node", nodeName)];
  expect(pod.spec.nodeName).toBe(nodeName);
  expect(pod.status.podIP.replace(/\d+$/, "0/24")).toBe(node.spec.podCIDR);
  expect(await kubectl("logs", "a")).toBe("witness a is listening");
  expect(await kubectl("exec", "a", "--", "cat", "/var/run/secrets/kubernetes.io/serviceaccount/namespace")).toBe(
    "default",
  );
  return node;
}

test("the real kubelet joins Flotilla with a token and runs a pod", async () => {
  const [server, machine] = await twoHosts();
  const { kubectl, kubeconfig } = await startFlotilla(server, ["--bind", server.address, "--nodes", "0"]);
  const bootstrapToken = (await createToken(server, kubeconfig)).split(".").slice(0, 2).join(".");
  const { data } = await kubectl.get("-n", "kube-public", "configmap", "flotilla-ca");
  const dir = `${machine.dir}/kubelet`;
  await machine.sh('mkdir "$1"; echo "$2" >"$1/ca.crt"', dir, data["ca.crt"]);
  const kubelet = fileURLToPath(new URL("support/kubelet", import.meta.url));
  machine.start([kubelet, dir, machine.address, `https://${server.address}:6443`, bootstrapToken]);

  await untilNodeReady(kubectl, "node-2").catch(async (cause) => {
    throw new Error(await machine.sh('tail -n 20 "$1"/*.log', dir), { cause });
  });
  const node = await runWitness(kubectl, "node-2");
  expect(node.status.nodeInfo.containerRuntimeVersion).toMatch(/^containerd/);
  expect(node.metadata.labels).not.toHaveProperty(["flotilla.dev/runtime"]);
  await kubectl("delete", "pod", "a", "--timeout=60s");
});

test.each(["token", "kubeconfig"])("the agent joins Kubernetes with a %s and runs a pod", async (way) => {
  const [server, machine] = await twoHosts();
  const flags = [
    "--bind-address 0.0.0.0",
    "--enable-bootstrap-token-auth",
    "--enable-admission-plugins NodeRestriction",
  ];
  const { kubectl, kubeconfig, port } = await startKubernetes(server, { flags });
  const url = `https://${server.address}:${port}`;
  const remoteConfig = `${machine.dir}/kubeconfig`;
  await machine.sh('echo "$2" >"$1"', remoteConfig, await server.sh('sed "s|https://.*|$2|" "$1"', kubeconfig, url));
  // This control plane allocates no pod ranges.
  await kubectl.apply({
    apiVersion: "v1",
    kind: "Node",
    metadata: { name: "node-2" },
    spec: { podCIDR: "10.244.7.0/24" },
  });
  const join =
    way === "token"
      ? ["--server", url, "--token", await createToken(server, kubeconfig)]
      : ["--kubeconfig", remoteConfig];
  await startAgent(machine, kubectl, join);

  await runWitness(kubectl, "node-2");
  await kubectl.apply(serviceFor("web", { app: "witness" }));
  const fetchPage = () => kubectl("exec", "a", "--", "timeout", "3", "wget", "-qO-", `web/${WITNESS_PATH}`);
  expect(await eventually(fetchPage)).toMatch(/^a /);
  await kubectl("delete", "pod", "a", "--timeout=60s");
});
