import { expect, test } from "vitest";
import {
  MutatingWebhookConfigurations,
  ValidatingWebhookConfigurations,
} from "../../src/api/types/admissionregistration-v1.ts";
import { ConfigMaps } from "../../src/api/types/core-v1.ts";
import { patching, serveWebhooks } from "../support/webhooks.ts";
import { startFlotilla } from "./support/flotilla.ts";
import { startRealApiServer } from "./support/real-api-server.ts";

const never = () => new Promise(() => {});

// The real server takes the same test, which shows that it expects the right things.
test.each([
  ["Flotilla", startFlotilla],
  ["kube-apiserver", () => startRealApiServer([])],
])("%s calls webhooks, and fails open or closed when they time out", async (_, start) => {
  const { client } = await start();
  const { webhook, calls } = await serveWebhooks({
    stamp: () => patching({ op: "add", path: "/data", value: { stamped: "yes" } }),
    refuse: () => ({ allowed: false, status: { code: 403, message: "no" } }),
    open: never,
    closed: never,
  });
  const selective = (name, fields) =>
    webhook(name, { objectSelector: { matchLabels: { hook: name } }, timeoutSeconds: 1, ...fields });
  const metadata = { name: "hooks" };
  await client.create(MutatingWebhookConfigurations, { metadata, webhooks: [selective("stamp")] });
  await client.create(ValidatingWebhookConfigurations, {
    metadata,
    webhooks: [selective("refuse"), selective("open", { failurePolicy: "Ignore" }), selective("closed")],
  });
  const create = (hook) =>
    client
      .create(ConfigMaps, { metadata: { namespace: "default", generateName: "a-", labels: { hook } } })
      .catch(({ code, message }) => ({ code, message }));
  const eventually = (hook) => expect.poll(() => create(hook), { timeout: 30_000, interval: 100 });

  await eventually("stamp").toMatchObject({ data: { stamped: "yes" } });
  await eventually("refuse").toEqual({
    code: 403,
    message: 'admission webhook "refuse.example.com" denied the request: no',
  });
  expect(await create("open")).toMatchObject({ kind: "ConfigMap" });
  expect(await create("closed")).toEqual({
    code: 500,
    message: expect.stringMatching(
      /failed calling webhook "closed.example.com": failed to call webhook: Post .*(deadline|Timeout)/,
    ),
  });
  expect(calls.slice(-2).map(({ handler }) => handler)).toEqual(["open", "closed"]);
});
