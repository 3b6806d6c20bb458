import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { Nodes, Pods, Services } from "../../api/types/core-v1.ts";
import { ClusterRoles } from "../../api/types/rbac-v1.ts";

const DEFAULT = "/api/v1/namespaces/default";
const METRICS = "/apis/metrics.k8s.io/v1beta1";
const container = (name) => ({ name, image: "127.0.0.1:5000/web:1" });

function createPod(client, name, spec = {}, metadata = {}) {
  return client.create(Pods, {
    metadata: { namespace: "default", name, ...metadata },
    spec: { containers: [container("main")], ...spec },
  });
}

test("requests that no node could answer are refused as Kubernetes refuses them", async () => {
  const { client, http, clock } = await startTestCluster();
  await createPod(client, "p", { initContainers: [container("i")], containers: [container("a"), container("b")] });
  await client.create(Services, { metadata: { namespace: "default", name: "s" }, spec: { ports: [{ port: 80 }] } });
  await clock.settle();
  const cases = [
    ["pods/gone/log", 404, 'pods "gone" not found'],
    ["pods/p/log", 400, "a container name must be specified for pod p, choose one of: [i a b]"],
    ["pods/p/log?container=z", 400, "container z is not valid for pod p"],
    ["pods/p/log?tailLines=-1", 422, "tailLines: Invalid value: -1: must be greater than or equal to 0"],
    ["pods/p/log?limitBytes=x", 400, "invalid syntax"],
    ["pods/p/log?sinceSeconds=3&sinceTime=2020-01-01T00:00:00Z", 422, "at most one of"],
    ["pods/p/exec?container=a", 400, "pod p does not have a host assigned"],
    ["pods/p/portforward?ports=x", 400, "invalid syntax"],
    ["pods/p/proxy/", 400, "address not allowed"],
    ["pods/ftp:p:1/proxy/", 400, 'invalid pod request "ftp:p:1"'],
    ["services/s:80/proxy/", 503, 'no endpoints available for service "s"'],
    ["services/s:81/proxy/", 503, 'no service port 81 found for service "s"'],
  ];
  for (const [path, status, message] of cases) {
    const answer = await http("GET", `${DEFAULT}/${path}`);
    expect([path, answer.status, answer.body.message]).toEqual([path, status, expect.stringContaining(message)]);
  }
  expect((await http("GET", `${DEFAULT}/pods/p/log?container=a`)).status).toBe(204);
  expect((await http("GET", `${DEFAULT}/pods/p/proxy?a=b`)).headers.location).toBe(`${DEFAULT}/pods/p/proxy/?a=b`);
  expect((await http("GET", METRICS)).status).toBe(404);
});

test("a pod's status cannot point the proxy at the server's own loopback", async () => {
  const { client, http, port } = await startTestCluster();
  const pod = await createPod(client, "p", { nodeName: "elsewhere" });
  const patch = { type: "merge", body: { status: { podIP: "127.0.0.1" } } };
  await client.patch(Pods, pod.metadata, patch, { subresource: "status" });
  expect((await http("GET", `${DEFAULT}/pods/https:p:${port}/proxy/version`)).body.message).toBe("address not allowed");
});

test("a simulated node answers for itself, and says that its pods execute nothing", async () => {
  const { client, http, clock } = await startTestCluster({ nodes: 1 });
  await createPod(client, "app");
  await clock.advance(1000);
  const [{ metadata }] = (await client.list(Nodes)).items;
  const node = `/api/v1/nodes/${metadata.name}/proxy`;
  expect((await http("GET", `${node}/healthz`)).text).toBe("ok");
  expect((await http("GET", `${node}/pods`)).body.items[0].status.phase).toBe("Running");
  expect((await http("GET", `${node}/metrics/resource`)).text).toMatch(
    /^pod_memory_working_set_bytes{namespace="default",pod="app"} \d+ \d+$/m,
  );
  expect((await http("GET", `${DEFAULT}/pods/app/log`)).text).toContain("Nothing is executed");
  expect((await http("GET", `${DEFAULT}/pods/app/log?previous=true`)).body.message).toBe(
    'previous terminated container "main" in pod "app" not found',
  );
  expect((await http("GET", `${DEFAULT}/pods/app/proxy/`)).body.message).toContain("simulated node");
});

test("the metrics API gives the usage of pods and nodes, selected and as a table", async () => {
  const { client, http, clock } = await startTestCluster({ nodes: 1 });
  const using = (cpu, memory) => ({ "flotilla.dev/simulate-cpu": cpu, "flotilla.dev/simulate-memory": memory });
  await createPod(client, "busy", {}, { labels: { app: "busy" }, annotations: using("250m", "64Mi") });
  await createPod(client, "idle", {}, { annotations: using("5m", "1Mi") });
  await createPod(client, "unscheduled", { nodeSelector: { none: "such" } });
  await clock.advance(1000);

  const selected = await client.getJson(`${METRICS}/namespaces/default/pods?labelSelector=app%3Dbusy`);
  expect(selected.kind).toBe("PodMetricsList");
  expect(selected.items.map(({ containers }) => containers)).toEqual([
    [{ name: "main", usage: { cpu: "250m", memory: "64Mi" } }],
  ]);
  expect((await client.getJson(`${METRICS}/nodes`)).items[0].usage).toEqual({ cpu: "255m", memory: "65Mi" });
  expect((await http("GET", `${METRICS}/namespaces/default/pods/unscheduled`)).status).toBe(404);

  const view = await client.get(ClusterRoles, { name: "view" });
  expect(view.rules.flatMap(({ apiGroups }) => apiGroups)).toContain("metrics.k8s.io");

  const table = await http("GET", `${METRICS}/pods`, {
    headers: { accept: "application/json;as=Table;v=v1;g=meta.k8s.io" },
  });
  expect(table.body.rows.map(({ cells }) => cells)).toEqual([
    ["busy", "250m", "64Mi", "1s"],
    ["idle", "5m", "1Mi", "1s"],
  ]);
});
