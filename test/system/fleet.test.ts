import { expect, test } from "vitest";
import { Clusters } from "../../src/api/fleet/cluster.ts";
import { Deployments } from "../../src/api/types/apps-v1.ts";
import { Pods, Secrets, Services } from "../../src/api/types/core-v1.ts";
import { loadKubeconfig } from "../../src/client/kubeconfig.ts";
import { startFleet } from "../../src/cluster/start-fleet.ts";
import { isReady } from "../../src/fleet/members/condition.ts";
import { joinCluster } from "../../src/operations/fleet/join.ts";
import { evenly, on } from "../support/fleet.ts";
import { named, workload } from "../support/workloads.ts";
import { startRealApiServer } from "./support/real-api-server.ts";

const web = named("web");
const eventually = (probe) => expect.poll(probe, { timeout: 60_000, interval: 200 });
const ofType = ({ apiVersion, kind }, object) => ({ apiVersion, kind, ...object });

function policyFor(types, placement) {
  const resourceSelectors = types.map(({ apiVersion, kind }) => ({ apiVersion, kind, name: "web" }));
  const spec = { resourceSelectors, placement, propagateDeps: true };
  return { apiVersion: "policy.karmada.io/v1alpha1", kind: "PropagationPolicy", metadata: web, spec };
}

test("a real Kubernetes control plane joins, is propagated to, and leaves", async () => {
  const { client: real, kubeconfig } = await startRealApiServer([], { withControllers: true });
  const { connection } = await loadKubeconfig({ kubeconfig });
  const fleet = await startFleet();
  try {
    await joinCluster(fleet.client, real, {
      name: "real",
      apiEndpoint: connection.server,
      caBundle: connection.caCertificate,
      insecureSkipVerify: connection.insecureSkipVerify,
    });
    const { status } = await fleet.waitFor(Clusters, { name: "real" }, isReady, { timeout: "60s" });
    expect(status.kubernetesVersion).toMatch(/^v1\.34\.\d+$/);

    await fleet.apply([
      policyFor([Deployments, Services], on("real")),
      ofType(Secrets, { metadata: named("keys"), stringData: { key: "x" } }),
      ofType(Services, { metadata: web, spec: { ports: [{ port: 80 }] } }),
      ofType(
        Deployments,
        workload("web", { replicas: 2 }, { container: { envFrom: [{ secretRef: { name: "keys" } }] } }),
      ),
    ]);
    await eventually(async () => (await fleet.client.get(Deployments, web)).status.replicas).toBe(2);
    await eventually(() => real.find(Secrets, named("keys"))).toBeDefined();
    await eventually(() => real.find(Services, web)).toBeDefined();

    await real.patch(Deployments, web, { type: "merge", body: { spec: { replicas: 9 } } });
    await eventually(async () => (await real.get(Deployments, web)).spec.replicas).toBe(2);
    const { clusterIP } = (await real.get(Services, web)).spec;
    await fleet.client.patch(Services, web, { type: "merge", body: { spec: { ports: [{ port: 81 }] } } });
    await eventually(async () => (await real.get(Services, web)).spec).toMatchObject({
      clusterIP,
      ports: [{ port: 81 }],
    });

    await fleet.client.delete(Clusters, { name: "real" });
    await eventually(() => fleet.client.find(Clusters, { name: "real" })).toBeUndefined();
    expect(await real.find(Deployments, web)).toBeUndefined();
    expect(await real.find(Secrets, named("keys"))).toBeUndefined();
  } finally {
    await fleet.stop();
  }
});

test("real pods run in two members on the process runtime", async () => {
  const fleet = await startFleet({ members: ["eu", "us"], runtime: "process" });
  try {
    const serve =
      "require('http').createServer((_, out) => out.end(process.env.POD_IP)).listen(8080, process.env.POD_IP)";
    const container = {
      image: "host",
      command: [process.execPath, "-e", serve],
      env: [{ name: "POD_IP", valueFrom: { fieldRef: { fieldPath: "status.podIP" } } }],
      readinessProbe: { httpGet: { port: 8080 }, periodSeconds: 1 },
    };
    await fleet.apply([
      policyFor([Deployments], evenly("eu", "us")),
      ofType(Deployments, workload("web", { replicas: 2 }, { container })),
    ]);
    await eventually(async () => (await fleet.client.get(Deployments, web)).status.readyReplicas).toBe(2);
    for (const member of Object.values(fleet.members)) {
      const { items } = await member.client.list(Pods, { namespace: "default" });
      expect(items).toHaveLength(1);
      const { podIP } = items[0].status;
      expect(await (await fetch(`http://${podIP}:8080`)).text()).toBe(podIP);
    }
  } finally {
    await fleet.stop();
  }
});
