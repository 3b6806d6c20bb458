import { withCache } from "../environment/bounded-map.ts";
import { stringifyJson } from "./json.ts";
import type { KubeObject } from "./object.ts";
import type { ManagedFieldsEntry } from "./types/meta-v1.ts";
import { isList, isRecord } from "./values.ts";

/**
 * An object with its JSON, which is made once and then shared by the disk, lists and every watcher.
 * The JSON always starts the same way, so that each of them can cut out the part that it does not want:
 *
 *     {"kind":"Pod","apiVersion":"v1","metadata":{"resourceVersion":"7","name":"web"},"spec":{}}
 *                                     ^ metadataAt^ versionAt           ^ afterVersionAt
 */
export class Encoded {
  readonly object: KubeObject;
  #json: Buffer | undefined;
  #isRead = false;
  #size = 0;
  #metadataAt = 0;
  #afterVersionAt = 0;

  constructor(object: KubeObject) {
    this.object = object;
  }

  get json(): Buffer {
    this.#isRead = true;
    return this.#bytes();
  }

  /** The size of the JSON, or 0 as long as it has never been made. */
  get encodedBytes(): number {
    return this.#size;
  }

  /** The JSON from `"metadata"` on. After an opening brace, it is an item of a built-in kind's list. */
  get fromMetadata(): Buffer {
    return this.json.subarray(this.#metadataAt);
  }

  /** The JSON without the resourceVersion, which a store keeps beside the bytes and not in them. */
  get unversioned(): readonly Buffer[] {
    const json = this.#bytes();
    return [json.subarray(0, this.#metadataAt + METADATA_OPENING.length), json.subarray(this.#afterVersionAt)];
  }

  /**
   * Lets go of JSON that only the disk has asked for, as with most that components write. Besides its memory, each 64 MB
   * that is kept outside the heap costs a full garbage collection.
   */
  forgetUnreadJson(): void {
    if (!this.#isRead) this.#json = undefined;
  }

  #bytes(): Buffer {
    this.#json ??= this.#encode();
    this.#size = this.#json.length;
    return this.#json;
  }

  #encode(): Buffer {
    const { kind, apiVersion, metadata, ...fields } = this.object;
    const { resourceVersion } = metadata;
    const head = `{"kind":${JSON.stringify(kind)},"apiVersion":${JSON.stringify(apiVersion)},`;
    const metadataRest = unversionedJson(metadata).slice(1);
    const comma = metadataRest === "}" ? "" : ",";
    const version = resourceVersion === undefined ? "" : `"resourceVersion":${JSON.stringify(resourceVersion)}${comma}`;
    const fieldsRest = stringifyJson(fields).slice(1);
    this.#metadataAt = Buffer.byteLength(head);
    this.#afterVersionAt = this.#metadataAt + METADATA_OPENING.length + version.length;
    return Buffer.from(
      `${head}${METADATA_OPENING}${version}${metadataRest}${fieldsRest === "}" ? "" : ","}${fieldsRest}`,
    );
  }
}

const METADATA_OPENING = '"metadata":{';

/** Field sets are near half of a pod's JSON, and objects of the same shape share theirs. */
const fieldSetJson = withCache(64, stringifyJson);

/** Adds a field to the JSON of an object. */
function withField(json: string, name: string, valueJson: string): string {
  return `${json.slice(0, -1)}${json === "{}" ? "" : ","}"${name}":${valueJson}}`;
}

function entryJson({ fieldsV1, ...entry }: ManagedFieldsEntry): string {
  const json = stringifyJson(entry);
  return fieldsV1 === undefined ? json : withField(json, "fieldsV1", fieldSetJson(fieldsV1));
}

function unversionedJson({ resourceVersion: _, managedFields, ...metadata }: KubeObject["metadata"]): string {
  if (!isList(managedFields) || !managedFields.every(isRecord)) return stringifyJson({ ...metadata, managedFields });
  return withField(stringifyJson(metadata), "managedFields", `[${managedFields.map(entryJson).join(",")}]`);
}
