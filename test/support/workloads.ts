import { controllerReference } from "../../src/api/object.ts";
import { formatTime } from "../../src/api/time.ts";
import { Events, Pods } from "../../src/api/types/core-v1.ts";
import { isPodActive } from "../../src/rules/pod-status.ts";

export const NOW_MS = Date.parse("2030-01-01T00:00:00Z");
export const secondsAgo = (seconds) => formatTime(NOW_MS - seconds * 1000);

export const named = (name) => ({ namespace: "default", name });

/** `simulate` becomes annotations: `{ "exit-code": "1" }` is `flotilla.dev/simulate-exit-code`. */
export function podTemplate(app, { image = "app:1", simulate = {}, container = {}, ...spec } = {}) {
  const annotations = Object.entries(simulate).map(([key, value]) => [`flotilla.dev/simulate-${key}`, value]);
  return {
    metadata: { labels: { app }, annotations: Object.fromEntries(annotations) },
    spec: { containers: [{ name: "main", image: `127.0.0.1:5000/${image}`, ...container }], ...spec },
  };
}

/** A manifest for a ReplicaSet, Deployment, StatefulSet or DaemonSet whose pods are labelled `app: NAME`. */
export function workload(name, spec = {}, template = {}) {
  return {
    metadata: named(name),
    spec: { selector: { matchLabels: { app: name } }, template: podTemplate(name, template), ...spec },
  };
}

export function changeSpec(client, type, name, spec) {
  return client.patch(type, named(name), { type: "merge", body: { spec } });
}

export function changeTemplate(client, type, name, template) {
  const body = [{ op: "replace", path: "/spec/template", value: podTemplate(name, template) }];
  return client.patch(type, named(name), { type: "json", body });
}

export const listed = async (client, type) => (await client.list(type, { namespace: "default" })).items;
export const activePods = async (client) => (await listed(client, Pods)).filter(isPodActive);
export const namesOf = (objects) => objects.map(({ metadata }) => metadata.name).sort();
export const uidsOf = (objects) => objects.map(({ metadata }) => metadata.uid).sort();
export const imageOf = (pod) => pod.spec.containers[0].image.split("/").at(-1);

/** Each Event about the object, as `Reason: message`. */
export async function eventsOf(client, name) {
  const events = (await listed(client, Events)).filter(({ involvedObject }) => involvedObject.name === name);
  return events.map(({ reason, message }) => `${reason}: ${message}`);
}

/** Conditions as `{ Available: "True MinimumReplicasAvailable" }`. */
export function conditionsOf({ status }) {
  return Object.fromEntries((status?.conditions ?? []).map((each) => [each.type, `${each.status} ${each.reason}`]));
}

/** A manifest as a plan finds it in the cache. */
export function cached(type, { metadata, ...fields }, owner) {
  const stamps = { uid: `uid-${metadata.name}`, generation: 1, creationTimestamp: secondsAgo(3600) };
  const ownerReferences = owner && [controllerReference(owner)];
  return {
    apiVersion: type.apiVersion,
    kind: type.kind,
    metadata: { ...stamps, ownerReferences, ...metadata },
    ...fields,
  };
}

/** A pod for a plan to look at. It runs on a node, and has been ready for `readyFor` seconds unless that is null. */
export function cachedPod(owner, name, { readyFor = 600, phase = "Running", node = "n1", metadata, status } = {}) {
  const isReady = readyFor !== null && phase === "Running";
  const ready = { type: "Ready", status: isReady ? "True" : "False", lastTransitionTime: secondsAgo(readyFor ?? 0) };
  const { template } = owner.spec;
  const pod = {
    metadata: { ...named(name), ...metadata, labels: { ...template.metadata.labels, ...metadata?.labels } },
    spec: { ...template.spec, nodeName: node ?? undefined },
    status: { phase, conditions: [ready], ...status },
  };
  return cached(Pods, pod, owner);
}

/** A plan's steps in order, with waves opened up. */
export const stepsOf = (actions) =>
  actions.flatMap((each) => (each.type === "together" ? stepsOf(each.actions) : each));

/** A plan's writes other than to status, as `create Pod web-` or `delete Pod web-1`. */
export function writesOf(actions) {
  const writes = stepsOf(actions).filter((action) => action.resource && action.subresource !== "status");
  return writes.map(({ type, resource, object, target }) => {
    const { name, generateName } = target ?? object.metadata;
    return `${type} ${resource.kind} ${name ?? generateName}`;
  });
}

export const statusIn = (actions) => stepsOf(actions).find((action) => action.subresource === "status")?.object.status;
