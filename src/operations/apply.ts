import { setTimeout as sleep } from "node:timers/promises";
import { ApiError, isNotFound } from "../api/errors.ts";
import type { KubeObject } from "../api/object.ts";
import type { ResourceType } from "../api/resource-type.ts";
import { isList, isRecord, type JsonRecord, valueAt } from "../api/values.ts";
import type { Client } from "../client/client.ts";
import { discoverVersion } from "../client/discovery.ts";
import { messageOf, UserError } from "../environment/errors.ts";
import type { Manifest } from "./manifests.ts";

/** Other objects need these to exist, so they go first wherever they are written. */
const FOUNDATIONS = ["Namespace", "CustomResourceDefinition", "ServiceAccount", "PriorityClass", "RuntimeClass"];
/** Refusals that only the object's own content can cause. */
const CONTENT_CODES = [400, 413, 422, 500];
/** A new definition is served, and a new namespace has its ServiceAccount, a moment after their creation. */
const READINESS_PAUSES_MS = [1, 5, 20, 50, 100, 250, 500, 1000, 2000];

/** A webhook's pods may be in the same manifests, or be starting again with the cluster. This is about a minute. */
const WEBHOOK_PAUSES_MS = [...READINESS_PAUSES_MS, ...Array<number>(56).fill(1000)];
/** A manifest saved from a cluster has these, and they would be taken as conditions on the object in this one. */
const EXPORTED_METADATA = { uid: undefined, resourceVersion: undefined, managedFields: undefined };

function rankOf({ object }: Manifest): number {
  return FOUNDATIONS.includes(object.kind) ? FOUNDATIONS.indexOf(object.kind) : FOUNDATIONS.length;
}

function refusal({ object, source }: Manifest, cause: unknown): UserError {
  const what = `${object.kind} "${object.metadata.name}" in ${source}`;
  return new UserError(`Cannot apply ${what}: ${messageOf(cause)}. Correct the manifest and try again.`, { cause });
}

async function typeOf(client: Client, { apiVersion, kind }: KubeObject): Promise<ResourceType<KubeObject>> {
  const resources = await discoverVersion(client, apiVersion).catch((error: unknown) => {
    if (isNotFound(error)) return [];
    throw error;
  });
  const resource = resources.find(({ type }) => type.kind === kind);
  if (resource === undefined) throw new ApiError(404, "NotFound", `the cluster has no kind ${kind} in ${apiVersion}`);
  return resource.type;
}

/** `kubectl apply` takes a key with no value, which templates often leave, as absent. A server-side apply may refuse it. */
function withoutNulls(record: JsonRecord): JsonRecord {
  const cleaned = (value: unknown): unknown => {
    if (isList(value)) return value.map(cleaned);
    return isRecord(value) ? withoutNulls(value) : value;
  };
  const entries = Object.entries(record).filter(([, value]) => value !== null);
  return Object.fromEntries(entries.map(([key, value]) => [key, cleaned(value)]));
}

async function applyOne(client: Client, object: KubeObject, namespace: string, dryRun: boolean): Promise<KubeObject> {
  const type = await typeOf(client, object);
  const metadata = { ...object.metadata, ...EXPORTED_METADATA, namespace: type.namespaced ? namespace : undefined };
  return client.apply(type, { ...withoutNulls(object), metadata }, { fieldManager: "flotilla", force: true, dryRun });
}

function namespaceOf({ object }: Manifest): string {
  return object.metadata.namespace || "default";
}

/** Finds, without writing anything, the faults that can be found before the first object is applied. */
export async function checkManifests(client: Client, manifests: readonly Manifest[]): Promise<void> {
  const objects = manifests.map(({ object }) => object);
  const newKinds = objects.map((object) => valueAt(object, ["spec", "names", "kind"]));
  const newNamespaces = objects.filter(({ kind }) => kind === "Namespace").map(({ metadata }) => metadata.name);
  for (const manifest of manifests.filter(({ object }) => !newKinds.includes(object.kind))) {
    const { object } = manifest;
    const namespace = namespaceOf(manifest);
    try {
      await applyOne(client, object, namespace, true).catch((error: unknown) => {
        if (!isNotFound(error) || !newNamespaces.includes(namespace)) throw error;
        // Its namespace is still to come, so another stands in. The name must be free there too.
        return applyOne(client, object, "kube-node-lease", true);
      });
    } catch (error) {
      const mayPassLater = error instanceof ApiError && !isNotFound(error) && !CONTENT_CODES.includes(error.code);
      if (!mayPassLater && !isWebhookDown(error)) throw refusal(manifest, error);
    }
  }
}

function isWebhookDown(error: unknown): boolean {
  return error instanceof ApiError && error.code === 500 && error.message.includes("failed calling webhook");
}

/** The pauses between attempts, for a refusal that time may cure. */
function pausesAfter(error: unknown): readonly number[] {
  if (isWebhookDown(error)) return WEBHOOK_PAUSES_MS;
  const lacksAccount = error instanceof ApiError && /serviceaccount .* not found/.test(error.message);
  return isNotFound(error) || lacksAccount ? READINESS_PAUSES_MS : [];
}

/** Applies manifests server-side, and returns the objects as stored. */
export async function applyManifests(client: Client, manifests: readonly Manifest[]): Promise<KubeObject[]> {
  const applied: KubeObject[] = [];
  for (const manifest of manifests.toSorted((a, b) => rankOf(a) - rankOf(b))) {
    for (let failures = 0; ; failures++) {
      try {
        applied.push(await applyOne(client, manifest.object, namespaceOf(manifest), false));
        break;
      } catch (error) {
        const pauseMs = pausesAfter(error)[failures];
        if (pauseMs === undefined) throw refusal(manifest, error);
        await sleep(pauseMs);
      }
    }
  }
  return applied;
}
