import { expect, test } from "vitest";
import { startTestCluster } from "../../test/support/cluster.ts";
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
