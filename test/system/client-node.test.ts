import { ApiextensionsV1Api, CoreV1Api, CustomObjectsApi, KubeConfig, makeInformer } from "@kubernetes/client-node";
import { expect, onTestFinished, test } from "vitest";
import { startFlotilla } from "./support/flotilla.ts";

const eventually = (read) => expect.poll(read, { timeout: 30_000, interval: 50 });
const namespace = "default";

async function connect() {
  const config = new KubeConfig();
  config.loadFromFile((await startFlotilla()).kubeconfig);
  return config;
}

async function follow(config, path, list) {
  const informer = makeInformer(config, path, list);
  const seen = [];
  for (const verb of ["add", "update", "delete"])
    informer.on(verb, ({ metadata }) => seen.push(`${verb} ${metadata.name}`));
  await informer.start();
  onTestFinished(() => informer.stop());
  return seen;
}

test("the official JavaScript client's informer follows a built-in kind", async () => {
  const config = await connect();
  const core = config.makeApiClient(CoreV1Api);
  const body = await core.createNamespacedSecret({ namespace, body: { metadata: { name: "a" } } });
  const seen = await follow(config, "/api/v1/namespaces/default/secrets", () =>
    core.listNamespacedSecret({ namespace }),
  );
  await core.replaceNamespacedSecret({ namespace, name: "a", body: { ...body, stringData: { key: "value" } } });
  await core.deleteNamespacedSecret({ namespace, name: "a" });
  await eventually(() => seen).toEqual(["add a", "update a", "delete a"]);
});

test("the official JavaScript client defines, writes and follows a custom resource", async () => {
  const config = await connect();
  const spec = { type: "object", properties: { size: { type: "integer", minimum: 1, _default: 3 } } };
  const status = { type: "object", properties: { ready: { type: "boolean" } } };
  const schema = { openAPIV3Schema: { type: "object", properties: { spec, status } } };
  await config.makeApiClient(ApiextensionsV1Api).createCustomResourceDefinition({
    body: {
      metadata: { name: "boats.example.com" },
      spec: {
        group: "example.com",
        scope: "Namespaced",
        names: { plural: "boats", kind: "Boat" },
        versions: [{ name: "v1", served: true, storage: true, schema, subresources: { status: {} } }],
      },
    },
  });
  const custom = config.makeApiClient(CustomObjectsApi);
  const boats = { group: "example.com", version: "v1", namespace, plural: "boats" };
  const list = () => custom.listNamespacedCustomObject(boats);
  await eventually(list).toMatchObject({ kind: "BoatList" });
  const seen = await follow(config, "/apis/example.com/v1/namespaces/default/boats", list);

  const body = { apiVersion: "example.com/v1", kind: "Boat", metadata: { name: "a" }, spec: { unknown: 1 } };
  const created = await custom.createNamespacedCustomObject({ ...boats, body });
  expect(created.spec).toEqual({ size: 3 });
  const boat = { ...boats, name: "a" };
  const shrink = [{ op: "replace", path: "/spec/size", value: 0 }];
  await expect(custom.patchNamespacedCustomObject({ ...boat, body: shrink })).rejects.toMatchObject({ code: 422 });
  await custom.replaceNamespacedCustomObjectStatus({ ...boat, body: { ...created, status: { ready: true } } });
  await custom.deleteNamespacedCustomObject(boat);
  await eventually(() => seen).toEqual(["add a", "update a", "delete a"]);
});
