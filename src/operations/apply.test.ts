import { expect, test } from "vitest";
import { startTestCluster } from "../../test/support/cluster.ts";
import {
  object,
  startWithDefinition,
  text,
  widgetDefinition,
  widgetVersion,
} from "../../test/support/custom-resources.ts";
import { serveWebhooks } from "../../test/support/webhooks.ts";
import { ValidatingWebhookConfigurations } from "../api/types/admissionregistration-v1.ts";
import { applyManifests, checkManifests } from "./apply.ts";
import { manifestsOf } from "./manifests.ts";

const configMap = (metadata) =>
  manifestsOf({ apiVersion: "v1", kind: "ConfigMap", metadata, data: { a: "1" } }, "a.yaml");

test("a manifest that was saved from another cluster applies, twice", async () => {
  const { client } = await startTestCluster({ components: [] });
  const saved = configMap({
    name: "a",
    uid: "elsewhere",
    resourceVersion: "9",
    managedFields: [{ manager: "kubectl" }],
  });
  await checkManifests(client, saved);
  const created = await applyManifests(client, saved);
  expect(created[0].data).toEqual({ a: "1" });
  expect(await applyManifests(client, saved)).toEqual(created);
});

test("a webhook that is not working yet delays a manifest without refusing it", async () => {
  const { client } = await startTestCluster({ components: [] });
  const { calls, webhook } = await serveWebhooks({
    starting: () => (calls.length < 4 ? { uid: "garbled" } : { allowed: true }),
  });
  await client.create(ValidatingWebhookConfigurations, { metadata: { name: "w" }, webhooks: [webhook("starting")] });
  await checkManifests(client, configMap({ name: "a" }));
  expect(await applyManifests(client, configMap({ name: "a" }))).toHaveLength(1);
  expect(calls).toHaveLength(4);
});

test("a key with no value is absent, though an apply of a custom resource refuses it", async () => {
  const { client, http } = await startWithDefinition(widgetDefinition([widgetVersion(object({ a: text, b: text }))]));
  const widget = { apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "w" }, spec: { a: "1", b: null } };
  const headers = { "content-type": "application/apply-patch+yaml" };
  const { body } = await http("PATCH", "/apis/example.com/v1/widgets/w?fieldManager=a", { headers, body: widget });
  expect(body).toMatchObject({ code: 422, details: { causes: [{ field: "spec.b" }] } });
  expect((await applyManifests(client, manifestsOf(widget, "w.yaml")))[0].spec).toEqual({ a: "1" });
});
