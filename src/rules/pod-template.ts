import { createHash } from "node:crypto";
import { stringifyJson } from "../api/json.ts";
import type { Labels } from "../api/labels.ts";
import type { PodTemplateSpec } from "../api/types/core-v1.ts";
import { isList, isRecord } from "../api/values.ts";
import { NAME_ALPHABET } from "../environment/random.ts";

const HASH_LENGTH = 10;
const LONGEST_NAME = 253;

/**
 * Names one version of a template. Versions are recognised by comparing templates, never hashes, so those that
 * another implementation named are recognised too. Raising `collisionCount` gives another name.
 */
export function templateHash(template: PodTemplateSpec, collisionCount = 0): string {
  const digest = createHash("sha256")
    .update(`${collisionCount} ${stringifyJson(withSortedKeys(template))}`)
    .digest();
  return Array.from(digest.subarray(0, HASH_LENGTH), (byte) => NAME_ALPHABET[byte % NAME_ALPHABET.length]).join("");
}

export function nameWithHash(ownerName: string, hash: string): string {
  return `${ownerName.slice(0, LONGEST_NAME - hash.length - 1)}-${hash}`;
}

export function withSortedKeys(value: unknown): unknown {
  if (isList(value)) return value.map(withSortedKeys);
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([key, field]) => [key, withSortedKeys(field)]));
}

export function withLabels(template: PodTemplateSpec, labels: Labels): PodTemplateSpec {
  const { metadata } = template;
  return { ...template, metadata: { ...metadata, labels: { ...metadata?.labels, ...labels } } };
}
