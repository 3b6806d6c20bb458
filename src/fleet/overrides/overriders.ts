/** What each overrider does to a manifest. All of them come down to JSON Patch, which leaves its input as it was. */
import { ApiError } from "../../api/errors.ts";
import type {
  DocumentEdit,
  FieldOverrider,
  ImageOverrider,
  KeysOverrider,
  OverrideOperator,
  Overriders,
  WordsOverrider,
} from "../../api/fleet/policy.ts";
import { parseJson, stringifyJson } from "../../api/json.ts";
import { applyJsonPatch } from "../../api/patch/json-patch.ts";
import { isList, isRecord, type JsonRecord, own, valueAt } from "../../api/values.ts";
import { parseYaml, stringifyYaml } from "../../api/yaml.ts";
import { overrideImage } from "./image.ts";

const TEMPLATE_KINDS: readonly unknown[] = ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job"];

function readPointer(root: unknown, pointer: string): unknown {
  const steps = pointer.split("/").slice(1);
  return steps.reduce((parent, step) => {
    if (isList(parent)) return parent[Number(step)];
    return isRecord(parent) ? own(parent, step.replaceAll("~1", "/").replaceAll("~0", "~")) : undefined;
  }, root);
}

function readText(root: unknown, pointer: string): string {
  const text = readPointer(root, pointer);
  if (typeof text !== "string") throw new Error(`there is no string at ${pointer}`);
  return text;
}

function patched(root: unknown, op: OverrideOperator, path: string, value: unknown): unknown {
  try {
    return applyJsonPatch(root, [{ op, path, value }]);
  } catch (cause) {
    if (!(cause instanceof ApiError)) throw cause;
    throw new Error(`cannot ${op} ${path}: the path does not exist, or the result nests too deeply`, { cause });
  }
}

/** A workload's containers, but not its init containers. Other kinds have none. */
function containersOf(manifest: unknown): { path: string; container: JsonRecord }[] {
  const kind = valueAt(manifest, ["kind"]);
  if (kind !== "Pod" && !TEMPLATE_KINDS.includes(kind)) return [];
  const path = kind === "Pod" ? "/spec/containers" : "/spec/template/spec/containers";
  const containers = readPointer(manifest, path);
  if (!isList(containers)) return [];
  return containers.flatMap((container, index) =>
    isRecord(container) ? [{ path: `${path}/${index}`, container }] : [],
  );
}

function withImages(manifest: unknown, overrider: ImageOverrider): unknown {
  const everyImage = containersOf(manifest).flatMap(({ path, container }) =>
    container.image ? [`${path}/image`] : [],
  );
  return (overrider.predicate ? [overrider.predicate.path] : everyImage).reduce(
    (result, path) => patched(result, "replace", path, overrideImage(readText(result, path), overrider)),
    manifest,
  );
}

function withWords(manifest: unknown, field: "command" | "args", overrider: WordsOverrider): unknown {
  const { containerName, operator, value = [] } = overrider;
  const found = containersOf(manifest).find(({ container }) => container.name === containerName);
  if (found === undefined) return manifest;
  const current = found.container[field];
  const words = isList(current) ? current : [];
  const edited = operator === "add" ? [...words, ...value] : words.filter((word) => !value.some((one) => one === word));
  if (edited.length === words.length) return manifest;
  return patched(manifest, edited.length > 0 ? "add" : "remove", `${found.path}/${field}`, edited);
}

function withKeys(
  manifest: unknown,
  field: "labels" | "annotations",
  { operator, value = {} }: KeysOverrider,
): unknown {
  const current = valueAt(manifest, ["metadata", field]);
  const entries = new Map(Object.entries(isRecord(current) ? current : {}));
  const affected = Object.entries(value).filter(([key]) => operator === "add" || entries.has(key));
  if (affected.length === 0) return manifest;
  for (const [key, text] of affected) {
    if (operator === "remove") entries.delete(key);
    else entries.set(key, text);
  }
  return patched(manifest, "add", `/metadata/${field}`, Object.fromEntries(entries));
}

function withEdits(document: unknown, edits: readonly DocumentEdit[]): unknown {
  return edits.reduce((result, { operator, subPath, value }) => patched(result, operator, subPath, value), document);
}

function withDocument(manifest: unknown, { fieldPath, json = [], yaml = [] }: FieldOverrider): unknown {
  const text = readText(manifest, fieldPath);
  if (json.length + yaml.length === 0) return manifest;
  const edited =
    json.length > 0 ? stringifyJson(withEdits(parseJson(text), json)) : stringifyYaml(withEdits(parseYaml(text), yaml));
  return patched(manifest, "replace", fieldPath, edited);
}

/** Applies one rule's overriders in their fixed order. Throws if one of them cannot be applied. */
export function applyOverriders(manifest: unknown, overriders: Overriders): unknown {
  let result = manifest;
  for (const each of overriders.imageOverrider ?? []) result = withImages(result, each);
  for (const each of overriders.commandOverrider ?? []) result = withWords(result, "command", each);
  for (const each of overriders.argsOverrider ?? []) result = withWords(result, "args", each);
  for (const each of overriders.labelsOverrider ?? []) result = withKeys(result, "labels", each);
  for (const each of overriders.annotationsOverrider ?? []) result = withKeys(result, "annotations", each);
  for (const each of overriders.fieldOverrider ?? []) result = withDocument(result, each);
  for (const { operator, path, value } of overriders.plaintext ?? []) result = patched(result, operator, path, value);
  return result;
}
