import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { patching, ruleFor, serveWebhooks } from "../../../test/support/webhooks.ts";
import {
  MutatingWebhookConfigurations as Mutating,
  ValidatingWebhookConfigurations as Validating,
} from "../../api/types/admissionregistration-v1.ts";
import { HorizontalPodAutoscalers } from "../../api/types/autoscaling-v2.ts";
import { ConfigMaps, Namespaces, Pods, ServiceAccounts, Services } from "../../api/types/core-v1.ts";
import { EndpointSlices } from "../../api/types/discovery-v1.ts";

const CONFIG_MAPS = "/api/v1/namespaces/default/configmaps";
const ref = (name) => ({ namespace: "default", name });
const allow = () => ({ allowed: true });
const deny = () => ({ allowed: false });

async function start(handlers, options) {
  const cluster = await startTestCluster({ components: [] });
  const served = await serveWebhooks(handlers, options);
  const configure = (type, ...webhooks) => cluster.client.create(type, { metadata: { name: "hooks" }, webhooks });
  const post = (name, labels, query = "") =>
    cluster.http("POST", CONFIG_MAPS + query, { body: { metadata: { name, labels } } });
  return { ...cluster, ...served, configure, post };
}

test("a refusal keeps the webhook's code and warnings, and the webhook sees the whole request", async () => {
  const status = { code: 409, reason: "Conflict", message: "not today" };
  const { configure, webhook, post, calls } = await start({ no: () => ({ status, warnings: ["careful"] }) });
  await configure(Validating, webhook("no"));
  const { body, headers } = await post("a", undefined, "?dryRun=All");
  expect(body).toMatchObject({
    ...status,
    message: 'admission webhook "no.example.com" denied the request: not today',
  });
  expect(headers.warning).toContain("careful");
  expect(calls).toMatchObject([
    {
      ...ref("a"),
      operation: "CREATE",
      resource: { group: "", version: "v1", resource: "configmaps" },
      dryRun: true,
      oldObject: null,
      options: { kind: "CreateOptions", dryRun: ["All"] },
      userInfo: { groups: expect.arrayContaining(["system:authenticated"]) },
    },
  ]);
});

test("validating webhooks are called at the same time, on connections that are kept", async () => {
  const waiting = [];
  const meet = () =>
    new Promise((resolve) => {
      if (waiting.push(resolve) === 2) for (const release of waiting.splice(0)) release(allow());
    });
  const { configure, webhook, post, server } = await start({ a: meet, b: meet });
  let connections = 0;
  server.on("connection", () => connections++);
  await configure(Validating, webhook("a"), webhook("b"));
  for (const name of ["a", "b", "c"]) expect((await post(name)).status).toBe(201);
  expect(connections).toBe(2);
});

test("an injected container gets its defaults, the built-in plugins' changes and a second look", async () => {
  const { client, configure, webhook, calls } = await start({
    early: allow,
    once: allow,
    inject: () => patching({ op: "add", path: "/spec/containers/-", value: { name: "side", image: "side:1" } }),
  });
  const rules = [ruleFor("pods")];
  const again = { rules, reinvocationPolicy: "IfNeeded" };
  await configure(Mutating, webhook("early", again), webhook("once", { rules }), webhook("inject", { rules }));
  await client.create(ServiceAccounts, { metadata: ref("default") });
  const pod = await client.create(Pods, { metadata: ref("p"), spec: { containers: [{ name: "a", image: "a" }] } });
  expect(calls.map(({ handler }) => handler)).toEqual(["early", "once", "inject", "early"]);
  expect(pod.spec.containers[1]).toMatchObject({ name: "side", imagePullPolicy: "IfNotPresent" });
  expect(pod.spec.containers.map(({ volumeMounts }) => volumeMounts?.length)).toEqual([1, 1]);
  expect(pod.spec.volumes).toHaveLength(1);
});

test("a webhook for another version of the resource sees and patches that version", async () => {
  const { client, configure, webhook, calls } = await start({
    exact: deny,
    old: () => patching({ op: "replace", path: "/spec/targetCPUUtilizationPercentage", value: 55 }),
  });
  const rules = [ruleFor("horizontalpodautoscalers", { group: "autoscaling" })];
  await configure(Mutating, webhook("exact", { rules, matchPolicy: "Exact" }), webhook("old", { rules }));
  const spec = { maxReplicas: 3, scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "web" } };
  const created = await client.create(HorizontalPodAutoscalers, { metadata: ref("h"), spec });
  expect(calls).toMatchObject([{ kind: { version: "v1" }, requestKind: { version: "v2" } }]);
  expect(created.spec.metrics[0].resource.target.averageUtilization).toBe(55);
});

test.each([
  ["another operation", { rules: [ruleFor("configmaps", { operations: ["DELETE"] })] }, 201],
  ["another scope", { rules: [ruleFor("*", { scope: "Cluster" })] }, 201],
  ["only a subresource", { rules: [ruleFor("*/status")] }, 201],
  ["a resource with its subresources", { rules: [ruleFor("configmaps/*")] }, 400],
  ["no rules", { rules: undefined }, 201],
  ["its labels", { objectSelector: { matchLabels: { tier: "web" } } }, 400],
  ["other labels", { objectSelector: { matchLabels: { tier: "db" } } }, 201],
  ["its namespace", { namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "default" } } }, 400],
  ["another namespace", { namespaceSelector: { matchLabels: { team: "a" } } }, 201],
  ["a true condition", { matchConditions: [{ name: "a", expression: "request.name == 'a'" }] }, 400],
  ["a false condition", { matchConditions: [{ name: "a", expression: "oldObject != null" }] }, 201],
  ["a failing condition", { matchConditions: [{ name: "a", expression: "object.nothing == 1" }] }, 403],
])("a ConfigMap and a refusing webhook for %s", async (_, fields, code) => {
  const { configure, webhook, post } = await start({ deny });
  await configure(Validating, webhook("deny", fields));
  expect((await post("a", { tier: "web" })).status).toBe(code);
});

test("a webhook that guards against deleting pods does not stop an eviction", async () => {
  const { client, http, configure, webhook } = await start({ deny });
  await client.create(ServiceAccounts, { metadata: ref("default") });
  await client.create(Pods, { metadata: ref("p"), spec: { containers: [{ name: "a", image: "a" }] } });
  await configure(Validating, webhook("deny", { rules: [ruleFor("pods", { operations: ["DELETE"] })] }));
  const path = "/api/v1/namespaces/default/pods/p";
  expect((await http("DELETE", path)).status).toBe(400);
  expect((await http("POST", `${path}/eviction`, { body: { metadata: ref("p") } })).status).toBe(201);
  expect(await client.find(Pods, ref("p"))).toBeUndefined();
});

test("a webhook for everything can still be removed", async () => {
  const { client, configure, webhook, calls } = await start({ deny });
  await client.create(ConfigMaps, { metadata: ref("a") });
  await configure(Validating, webhook("deny", { rules: [ruleFor("*/*", { group: "*", version: "*" })] }));
  await expect(client.delete(ConfigMaps, ref("a"))).rejects.toThrow("denied the request without explanation");
  expect(calls.at(-1)).toMatchObject({ object: null, oldObject: { metadata: ref("a") } });
  await client.delete(Validating, { name: "hooks" });
  await client.create(Namespaces, { metadata: { name: "free" } });
});

test.each([
  ["a wrong uid", { allowed: true, uid: "other" }, {}, /expected response.uid/],
  ["a wrong uid in v1beta1", { allowed: true, uid: "other" }, { admissionReviewVersions: ["v1beta1"] }, undefined],
  ["a wrong uid, failing open", { uid: "other" }, { failurePolicy: "Ignore" }, undefined],
  ["a patch without a type", { allowed: true, patch: "W10=" }, {}, /not response.patchType/],
  [
    "a patch that does not fit",
    patching({ op: "remove", path: "/x" }),
    { failurePolicy: "Ignore" },
    /cannot be applied/,
  ],
  ["too many bytes", { allowed: true, padding: "x".repeat(17 * 2 ** 20) }, {}, /longer than/],
])("a reply with %s", async (_, response, fields, problem) => {
  const { configure, webhook, post } = await start({ odd: () => response });
  await configure(Mutating, webhook("odd", fields));
  const { status, body } = await post("a");
  expect(status).toBe(problem ? 500 : 201);
  if (problem) expect(body.message).toMatch(problem);
});

test("a Service's certificate must carry the Service's name", async () => {
  const { client, configure, webhook, post, port, caBundle } = await start({ allow }, { hosts: ["good.default.svc"] });
  const through = (name) =>
    webhook("allow", {
      name: `${name}.example.com`,
      objectSelector: { matchLabels: { service: name } },
      clientConfig: { service: { ...ref(name), port, path: "/allow" }, caBundle },
    });
  for (const name of ["good", "bad"]) {
    await client.create(Services, { metadata: ref(name), spec: { type: "ExternalName", externalName: "localhost" } });
  }
  await configure(Validating, ...["good", "bad", "absent"].map(through));
  expect((await post("a", { service: "good" })).status).toBe(201);
  expect((await post("b", { service: "bad" })).body.message).toContain("altnames");
  expect((await post("c", { service: "absent" })).body.message).toContain('service "absent" not found');
});

test("a Service is reached at the target port of a ready endpoint", async () => {
  const servers = [];
  const keepContext = (context) => {
    servers.push(context);
    return {};
  };
  const { client } = await startTestCluster({ components: [], parts: [keepContext] });
  const { webhook, port, caBundle } = await serveWebhooks({ allow }, { hosts: ["hook.default.svc"] });
  const clientConfig = { service: { ...ref("hook"), path: "/allow" }, caBundle };
  await client.create(Services, { metadata: ref("hook"), spec: { ports: [{ name: "https", port: 443 }] } });
  await client.create(Validating, { metadata: { name: "hooks" }, webhooks: [webhook("allow", { clientConfig })] });
  // The API would refuse a loopback address from a user.
  const setEndpoint = (ready) =>
    servers[0].transact((transaction) =>
      transaction.put(EndpointSlices, {
        metadata: { ...ref("hook"), labels: { "kubernetes.io/service-name": "hook" } },
        addressType: "IPv4",
        ports: [{ name: "https", port }],
        endpoints: [{ addresses: ["127.0.0.1"], conditions: { ready } }],
      }),
    );
  await setEndpoint(false);
  await expect(client.create(ConfigMaps, { metadata: ref("a") })).rejects.toThrow("no endpoints available");
  await setEndpoint(true);
  await expect(client.create(ConfigMaps, { metadata: ref("a") })).resolves.toBeDefined();
});

test("a configuration is refused with all its problems", async () => {
  const { configure, webhook } = await start({});
  const broken = webhook("a", {
    name: "short",
    timeoutSeconds: 31,
    clientConfig: { url: "http://127.0.0.1/" },
    matchConditions: [{ name: "a", expression: "request.typo" }],
  });
  const { details } = await configure(Mutating, broken).catch((error) => error);
  expect(details.causes.map(({ field }) => field.replace("webhooks[0].", ""))).toEqual([
    "name",
    "timeoutSeconds",
    "clientConfig.url",
    "matchConditions[0].expression",
  ]);
});
