import { expect, onTestFinished, test } from "vitest";
import { Deployments } from "../../src/api/types/apps-v1.ts";
import { Namespaces, Nodes, Pods, Services } from "../../src/api/types/core-v1.ts";
import { EndpointSlices } from "../../src/api/types/discovery-v1.ts";
import { startCommand } from "./support/command.ts";
import { startFlotilla } from "./support/flotilla.ts";

const eventually = (read) => expect.poll(read, { timeout: 90_000, interval: 200 });
const namespace = "shop";
const web = { namespace, name: "web" };

function startReal(program, kubeconfig, ...flags) {
  const running = startCommand([program, "--kubeconfig", kubeconfig, "--secure-port", "0", ...flags]);
  onTestFinished(async () => {
    running.child.kill("SIGKILL");
    await running.done;
  });
  return running.output;
}

test("the real kube-controller-manager and kube-scheduler run a Deployment on our API server", async () => {
  const { client, kubeconfig, output } = await startFlotilla("--disable", "controllers,scheduler", "--nodes", "2");
  const logs = [
    startReal("kube-controller-manager", kubeconfig, "--use-service-account-credentials", "--kube-api-qps", "200"),
    startReal("kube-scheduler", kubeconfig),
  ];
  const pods = async () => (await client.list(Pods, { namespace })).items;
  const labels = { app: "web" };
  const template = (image) => ({ metadata: { labels }, spec: { containers: [{ name: "web", image }] } });
  // The controller manager lifts each new node's taint in turn, and until then all pods would go to the first.
  await eventually(async () => (await client.list(Nodes)).items.flatMap(({ spec }) => spec.taints ?? [])).toEqual([]);
  await client.create(Namespaces, { metadata: { name: namespace } });
  await client.create(Services, { metadata: web, spec: { selector: labels, ports: [{ port: 80 }] } });
  await client.create(Deployments, {
    metadata: web,
    spec: { replicas: 4, selector: { matchLabels: labels }, template: template("web:1") },
  });

  await eventually(async () => (await client.get(Deployments, web)).status.availableReplicas).toBe(4);
  expect(new Set((await pods()).map(({ spec }) => spec.nodeName)).size).toBe(2);
  await eventually(async () => (await client.list(EndpointSlices, { namespace })).items[0]?.endpoints).toHaveLength(4);

  await client.modify(Deployments, web, (old) => ({ ...old, spec: { ...old.spec, template: template("web:2") } }));
  await eventually(async () => (await pods()).map(({ spec }) => spec.containers[0].image)).toEqual(
    Array(4).fill("web:2"),
  );

  await client.delete(Deployments, web);
  await eventually(pods).toEqual([]);
  await client.delete(Namespaces, { name: namespace });
  await eventually(() => client.find(Namespaces, { name: namespace })).toBeUndefined();

  const complaints = logs.flatMap(({ stderr }) => stderr.split("\n")).filter((line) => /^[EF]\d{4}/.test(line));
  expect(complaints.filter((line) => /Failed to watch|is forbidden: User|is invalid|decod/.test(line))).toEqual([]);
  expect(output.stderr).not.toMatch(/\berror\b/i);
});
