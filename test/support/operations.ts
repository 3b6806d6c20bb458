import { Pods, ReplicationControllers } from "../../src/api/types/core-v1.ts";
import { named, podTemplate } from "./workloads.ts";

/** Moves the clock until an operation is over, and gives its outcome. It fails if that takes an hour. */
export async function finished(clock, operation, stepMs = 1000) {
  let isOver = false;
  const markOver = () => (isOver = true);
  operation.then(markOver, markOver);
  const limitMs = clock.nowMs() + 3_600_000;
  await clock.settle();
  while (!isOver) {
    if (clock.nowMs() > limitMs) throw new Error("the operation never ended");
    await clock.advance(stepMs);
  }
  return operation;
}

/** A ReplicationController or a DeploymentConfig whose pods are labelled `app: NAME`. */
export function replicated(name, replicas, template = {}, spec = {}) {
  return { metadata: named(name), spec: { replicas, template: podTemplate(name, template), ...spec } };
}

/** Pods that take this long to become ready. */
export const slowStart = (seconds) => ({
  container: { readinessProbe: { tcpSocket: { port: 80 }, initialDelaySeconds: seconds } },
});

export function simulate(client, pod, setting, value) {
  const annotations = { [`flotilla.dev/simulate-${setting}`]: value };
  return client.patch(Pods, pod.metadata, { type: "merge", body: { metadata: { annotations } } });
}

/** Each controller's size, by name. */
export async function controllerSizes(client, namespace = "default") {
  const { items } = await client.list(ReplicationControllers, { namespace });
  return Object.fromEntries(items.map(({ metadata, spec }) => [metadata.name, spec.replicas]));
}
