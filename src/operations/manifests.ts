import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { isKubeObject, type KubeObject } from "../api/object.ts";
import { isList, isRecord } from "../api/values.ts";
import { messageOf, systemCodeOf, UserError } from "../environment/errors.ts";

/** An object as its author wrote it, and where. */
export type Manifest = { readonly object: KubeObject; readonly source: string };

const MANIFEST_FILE = /\.(ya?ml|json)$/;

/** Checks that a document is an object that can be applied, and unpacks it if it is a list. */
export function manifestsOf(document: unknown, source: string): Manifest[] {
  const refuse = (problem: string): never => {
    throw new UserError(`Cannot apply ${source}: ${problem}. Correct the manifest and try again.`);
  };
  if (!isRecord(document)) return refuse("it is not an object with an apiVersion, a kind and metadata");
  if (String(document.kind).endsWith("List") && isList(document.items)) {
    return document.items.flatMap((item, index) => manifestsOf(item, `${source}, item ${index + 1}`));
  }
  for (const field of ["apiVersion", "kind"]) {
    if (typeof document[field] !== "string" || document[field] === "") refuse(`it has no ${field}`);
  }
  if (!isKubeObject(document) || typeof document.metadata.name !== "string" || document.metadata.name === "") {
    return refuse(`its ${document.kind} needs a metadata.name that is a string`);
  }
  if (typeof (document.metadata.namespace ?? "") !== "string") refuse("its metadata.namespace is not a string");
  return [{ object: document, source }];
}

/** Reads YAML or JSON as kubectl does. `source` names it in messages. */
export async function parseManifests(content: string | Uint8Array, source: string): Promise<Manifest[]> {
  const { decodeText, parseYamlDocuments } = await import("../api/yaml.ts");
  let documents: unknown[];
  try {
    documents = parseYamlDocuments(typeof content === "string" ? content : decodeText(content));
  } catch (cause) {
    throw new UserError(`Cannot read ${source}: ${messageOf(cause)}. Correct the file and try again.`, { cause });
  }
  return documents.flatMap((document, index) =>
    manifestsOf(document, documents.length > 1 ? `${source}, document ${index + 1}` : source),
  );
}

async function filesAt(path: string): Promise<string[]> {
  if (!(await stat(path)).isDirectory()) return [path];
  const names = (await readdir(path)).filter((name) => MANIFEST_FILE.test(name)).sort();
  if (names.length === 0) throw new UserError(`Cannot read ${path}: it holds no .yaml, .yml or .json file.`);
  return names.map((name) => join(path, name));
}

/** Reads a file, or the manifest files directly inside a directory, in name order. */
export async function readManifests(path: string): Promise<Manifest[]> {
  try {
    const manifests: Manifest[] = [];
    for (const file of await filesAt(path)) manifests.push(...(await parseManifests(await readFile(file), file)));
    return manifests;
  } catch (cause) {
    if (cause instanceof UserError) throw cause;
    const why = systemCodeOf(cause) === "ENOENT" ? "there is no such file or directory" : messageOf(cause);
    throw new UserError(`Cannot read ${path}: ${why}. Check the path.`, { cause });
  }
}
