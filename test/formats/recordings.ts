// What earlier releases stored, as `record` took it down. Every later release must open all of it.
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { expect, vi } from "vitest";
import { parseJson } from "../../src/api/json.ts";
import { Deployments } from "../../src/api/types/apps-v1.ts";
import { Pods, Secrets, Services } from "../../src/api/types/core-v1.ts";
import { startTestCluster } from "../support/cluster.ts";

const HERE = fileURLToPath(new URL(".", import.meta.url));
const SHOP = { namespace: "shop" };

export const TEST_KEY_FILE = `${HERE}test-only.key`;
export const RECORDED_FORMATS = readdirSync(HERE).filter((name) => /^\d+$/.test(name));

export function recorded(format, name) {
  const bytes = readFileSync(`${HERE}${format}/${name}`);
  return name.endsWith(".gz") ? gunzipSync(bytes) : bytes;
}

/** A restore into etcd deals new resourceVersions, and a server that has run since may have touched a status. */
function lastingPartOf({ metadata: { resourceVersion, managedFields, ...metadata }, status, ...rest }) {
  return { metadata, ...rest };
}

/** The server may bring its own objects up to date as it starts, so of those only the identity must last. */
async function expectWhole({ client, server }, format) {
  const { items } = parseJson(recorded(format, "served.json.gz").toString(), 100);
  const types = server.context.registry.all().map(({ type }) => type);
  expect(items.length).toBeGreaterThan(200);
  for (const object of items) {
    const type = types.find(({ apiVersion, kind }) => apiVersion === object.apiVersion && kind === object.kind);
    const found = await client.get(type, object.metadata);
    expect(found.metadata.uid).toBe(object.metadata.uid);
    const isTheUsers = object.metadata.namespace === SHOP.namespace;
    if (isTheUsers) expect(lastingPartOf(found)).toMatchObject(lastingPartOf(object));
  }
}

async function uidsOfPods(client) {
  return (await client.list(Pods, SHOP)).items.map(({ metadata }) => metadata.uid);
}

async function expectScaling({ client, clock }) {
  const web = { ...SHOP, name: "web" };
  await client.patch(Deployments, web, { type: "merge", body: { spec: { replicas: 3 } } });
  const isScaled = async () => {
    await clock.advance(1000);
    return (await client.get(Deployments, web)).status.availableReplicas === 3;
  };
  await vi.waitUntil(isScaled, { timeout: 50_000, interval: 1 });
}

/** Over TLS, so it takes both the stored CA and the stored token key. */
async function expectTokenAccepted({ client, http }) {
  const { data } = await client.get(Secrets, { ...SHOP, name: "robot" });
  const request = { token: Buffer.from(data.token, "base64").toString(), body: {} };
  const { body } = await http("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", request);
  expect(body.status.userInfo.username).toBe("system:serviceaccount:shop:robot");
}

async function expectNodePortTaken({ client }) {
  const rival = {
    metadata: { ...SHOP, name: "rival" },
    spec: { type: "NodePort", ports: [{ port: 80, nodePort: 30_080 }] },
  };
  await expect(client.create(Services, rival)).rejects.toThrow(/already allocated/);
}

/** Opens a store twice: to read it with nothing running, and then as a whole cluster. */
export async function expectOpens(format, place) {
  const options = { ...place, encryptionKeyFile: TEST_KEY_FILE };
  const still = await startTestCluster({ ...options, components: [] });
  await expectWhole(still, format);
  const pods = await uidsOfPods(still.client);
  await still.stop();

  const cluster = await startTestCluster({ ...options, nodes: 1 });
  await expectScaling(cluster);
  // An upgrade replaces no pod, as it would if templates were hashed another way.
  const podsNow = await uidsOfPods(cluster.client);
  expect(podsNow).toEqual(expect.arrayContaining(pods));
  expect(podsNow).toHaveLength(pods.length + 1);
  await expectTokenAccepted(cluster);
  await expectNodePortTaken(cluster);
}
