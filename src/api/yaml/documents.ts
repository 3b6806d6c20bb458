import { EVENT_ID, type Event, getScalarValue, SCALAR_STYLE, type ScalarEvent } from "js-yaml";
import { MAX_NESTING } from "../json.ts";
import { isList, isRecord, setOwn } from "../values.ts";
import { lineAt, TOO_DEEP, YamlError } from "./error.ts";
import { resolvePlain, resolveTagged, type Scalar } from "./scalars.ts";

/** How much aliases may add to a text, roughly in bytes of JSON: as much as one request may hold. */
const MAX_ALIASED_SIZE = 3 * 1024 * 1024;
/** What a value costs beyond its text, in quotes and separators. */
const VALUE_SIZE = 4;
const STANDARD_TAG = /^!!(\w+)$|^!<tag:yaml\.org,2002:(\w+)>$/;

/** An anchored value, with what each use of it adds to the document. */
type Anchored = { readonly value: unknown; readonly size: number; readonly height: number };

/**
 * Builds JSON values from a parser's events. js-yaml's own constructor cannot bound what aliases expand to, and
 * merges and repeats keys by other rules than kubectl's.
 */
export class DocumentBuilder {
  /** Where each repeated key starts. The last value wins. */
  readonly duplicates: { readonly position: number; readonly key: string }[] = [];
  readonly #text: string;
  readonly #events: readonly Event[];
  readonly #anchors = new Map<string, Anchored>();
  #next = 0;
  #position = 0;
  #size = 0;
  #aliasedSize = 0;
  #deepest = 0;

  constructor(text: string, events: readonly Event[]) {
    this.#text = text;
    this.#events = events;
  }

  /** Every document. An empty one is null. */
  build(): unknown[] {
    const documents: unknown[] = [];
    while (this.#events[this.#next++]?.type === EVENT_ID.DOCUMENT) {
      this.#anchors.clear();
      while (!this.#closes()) documents.push(this.#readValue(0));
    }
    return documents;
  }

  #closes(): boolean {
    const event = this.#events[this.#next];
    if (event !== undefined && event.type !== EVENT_ID.POP) return false;
    this.#next++;
    return true;
  }

  #readValue(depth: number): unknown {
    const event = this.#events[this.#next++];
    if (event === undefined || event.type === EVENT_ID.POP || event.type === EVENT_ID.DOCUMENT) {
      throw this.#error("a value is missing");
    }
    const anchor = event.anchorStart < 0 ? undefined : this.#text.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) {
      this.#position = event.anchorStart;
      return this.#expandAlias(anchor ?? "", depth);
    }

    const sizeBefore = this.#size;
    const deepestBefore = this.#deepest;
    this.#size += VALUE_SIZE;
    this.#deepest = depth;
    let value: unknown;
    if (event.type === EVENT_ID.SCALAR) {
      value = this.#readScalar(event);
    } else {
      this.#position = event.start;
      this.#reach(depth + 1);
      value = event.type === EVENT_ID.SEQUENCE ? this.#readList(depth + 1) : this.#readMap(depth + 1);
    }
    if (anchor !== undefined) {
      this.#anchors.set(anchor, { value, size: this.#size - sizeBefore, height: this.#deepest - depth });
    }
    this.#reach(deepestBefore);
    return value;
  }

  #reach(depth: number): void {
    if (depth > MAX_NESTING) throw this.#error(TOO_DEEP);
    this.#deepest = Math.max(this.#deepest, depth);
  }

  #expandAlias(name: string, depth: number): unknown {
    const anchored = this.#anchors.get(name);
    if (anchored === undefined) throw this.#error(`unknown anchor '${name}' referenced`);
    this.#size += anchored.size;
    this.#aliasedSize += anchored.size;
    if (this.#aliasedSize > MAX_ALIASED_SIZE) throw this.#error("document contains excessive aliasing");
    this.#reach(depth + anchored.height);
    return anchored.value;
  }

  #readScalar(event: ScalarEvent): Scalar {
    if (event.valueStart >= 0) this.#position = event.valueStart;
    const text = getScalarValue(this.#text, event);
    this.#size += text.length;
    let value: Scalar | undefined = text;
    if (event.tagStart >= 0) {
      const tag = this.#text.slice(event.tagStart, event.tagEnd);
      const [, shortType, longType] = STANDARD_TAG.exec(tag) ?? [];
      value = resolveTagged(shortType ?? longType ?? "str", text);
      if (value === undefined) throw this.#error(`cannot decode ${JSON.stringify(text.slice(0, 40))} as a ${tag}`);
    } else if (event.style === SCALAR_STYLE.PLAIN) {
      value = resolvePlain(text);
    }
    if (typeof value === "number" && !Number.isFinite(value)) {
      throw this.#error(`JSON has no number ${text}; put it in quotes if it is text`);
    }
    return value;
  }

  #readList(depth: number): unknown[] {
    const items: unknown[] = [];
    while (!this.#closes()) items.push(this.#readValue(depth));
    return items;
  }

  #readMap(depth: number): Record<string, unknown> {
    const map: Record<string, unknown> = {};
    const written = new Set<string>();
    while (!this.#closes()) {
      const event = this.#events[this.#next];
      const isPlain = event?.type === EVENT_ID.SCALAR && event.style === SCALAR_STYLE.PLAIN;
      const key = this.#readKey(depth);
      if (key === "<<" && isPlain) {
        this.#mergeInto(map, this.#readValue(depth));
        continue;
      }
      if (written.has(key)) this.duplicates.push({ position: this.#position, key });
      written.add(key);
      setOwn(map, key, this.#readValue(depth));
    }
    return map;
  }

  #readKey(depth: number): string {
    const key = this.#readValue(depth);
    if (typeof key !== "object") return String(key);
    if (key === null) throw this.#error("invalid map key: it is null; put it in quotes if it is text");
    throw this.#error("invalid map key: it is a map or a list; is this a {{ template }} that was not rendered?");
  }

  /** As in kubectl, and unlike YAML 1.1, a merge overrides the keys above it. Of several maps, the first wins. */
  #mergeInto(map: Record<string, unknown>, merged: unknown): void {
    for (const source of isList(merged) ? merged.toReversed() : [merged]) {
      if (!isRecord(source)) throw this.#error("map merge requires map or sequence of maps as the value");
      for (const key in source) setOwn(map, key, source[key]);
    }
  }

  #error(problem: string): YamlError {
    return new YamlError(lineAt(this.#text, this.#position), problem);
  }
}
