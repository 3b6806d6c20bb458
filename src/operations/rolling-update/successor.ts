/** What the new controller looks like, and whether an existing one is what was asked for. */
import { createHash } from "node:crypto";
import { stringifyJson } from "../../api/json.ts";
import type { Draft } from "../../api/object.ts";
import { type PodTemplateSpec, ReplicationControllers } from "../../api/types/core-v1.ts";
import { deepEqual, own } from "../../api/values.ts";
import type { Client } from "../../client/client.ts";
import { UserError } from "../../environment/errors.ts";
import { nameWithHash, withLabels } from "../../rules/pod-template.ts";
import {
  CLEANUP,
  type Controller,
  DESIRED_REPLICAS,
  markedReplicas,
  ORIGINAL_REPLICAS,
  SOURCE_ID,
  sourceIdOf,
  withoutMarks,
} from "./marks.ts";
import { RENAMING_LABEL } from "./rename.ts";
import type { Request } from "./request.ts";

const HASH_LENGTH = 10;

export type Successor = Draft<Controller> & { readonly metadata: { readonly name: string } };

function hashOf(...parts: readonly unknown[]): string {
  return createHash("sha256").update(stringifyJson(parts)).digest("hex").slice(0, HASH_LENGTH);
}

export function templateOf({ metadata, spec }: Controller): PodTemplateSpec {
  if (spec.template === undefined) throw new UserError(`${metadata.name} has no pod template.`);
  return spec.template;
}

export function imagesOf(controller: Controller): string {
  return templateOf(controller)
    .spec.containers.map(({ image }) => image)
    .join(", ");
}

/** The value that the old controller's pods have for the label key, or will be given. */
export function oldLabelValue(old: Controller, key: string): string {
  return own(templateOf(old).metadata?.labels, key) ?? hashOf(old.metadata.uid);
}

/** It starts at 0, with a label value of its own, so creating it touches no pod. */
export function draftSuccessor(old: Controller, request: Request): Successor {
  const { manifest, namespace, newName, deploymentLabelKey: key } = request;
  const { metadata, spec } = manifest ?? old;
  const template = manifest ? templateOf(manifest) : withImage(old, request);
  const hash = hashOf(old.metadata.uid, template.spec, manifest?.spec.template?.metadata ?? {});
  const given = own(template.metadata?.labels, key);
  const label = { [key]: manifest && given !== undefined && given !== oldLabelValue(old, key) ? given : hash };
  const marks = {
    [SOURCE_ID]: sourceIdOf(old),
    [DESIRED_REPLICAS]: String(manifest?.spec.replicas ?? markedReplicas(old, ORIGINAL_REPLICAS)),
    [CLEANUP]: request.cleanup ?? (newName === undefined ? "rename" : "delete"),
  };
  return {
    metadata: {
      name: newName ?? nameWithHash(old.metadata.name, hash),
      namespace,
      labels: metadata.labels,
      annotations: { ...withoutMarks(metadata.annotations), ...marks },
    },
    spec: {
      ...spec,
      replicas: 0,
      selector: { ...(spec.selector ?? template.metadata?.labels), ...label },
      template: withLabels(template, label),
    },
  };
}

function withImage(controller: Controller, { image, container: wanted }: Request): PodTemplateSpec {
  const template = templateOf(controller);
  const names = template.spec.containers.map(({ name }) => name);
  const chosen = wanted ?? (names.length === 1 ? names[0] : undefined);
  if (chosen === undefined || !names.includes(chosen)) {
    const problem = wanted === undefined ? "has several containers" : `has no container "${wanted}"`;
    throw new UserError(`${controller.metadata.name} ${problem}. Pass --container with one of: ${names.join(", ")}.`);
  }
  const containers = template.spec.containers.map((each) => (each.name === chosen ? { ...each, image } : each));
  return { ...template, spec: { ...template.spec, containers } };
}

/** Whether this controller already makes the pods that the request asks for. */
export async function fulfils(client: Client, controller: Controller, request: Request): Promise<boolean> {
  const { manifest, deploymentLabelKey } = request;
  const template = templateOf(controller);
  if (manifest === undefined) return deepEqual(withImage(controller, request), template);
  // A manifest can be compared only once it has the server's defaults, which a dry run fills in.
  const { name, namespace } = controller.metadata;
  const ours = { [deploymentLabelKey]: "", [RENAMING_LABEL]: "" };
  const spec = { selector: ours, template: withLabels(templateOf(manifest), ours) };
  const body = [{ op: "replace", path: "/spec", value: spec }];
  const tried = await client.patch(
    ReplicationControllers,
    { name, namespace },
    { type: "json", body },
    { dryRun: true },
  );
  return deepEqual(templateOf(tried), withLabels(template, ours));
}
