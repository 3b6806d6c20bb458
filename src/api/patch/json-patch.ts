import { ApiError, badRequest, tooLarge } from "../errors.ts";
import { checkNesting, MAX_SERVED_NESTING, parseJson, stringifyJson } from "../json.ts";
import { deepEqual, isList, isRecord, type JsonRecord, own, setOwn } from "../values.ts";

const MAX_OPERATIONS = 10_000;
/** Each copy can double a document, so together they may add no more than one request could. */
const MAX_COPIED_BYTES = 3 * 1024 * 1024;

type Container = unknown[] | Record<string, unknown>;

/**
 * Applies an RFC 6902 patch, with Kubernetes' liberties: an absent field of an object reads as null and can be
 * replaced, and a negative index counts from the end of a list.
 */
export function applyJsonPatch(document: unknown, patch: unknown): unknown {
  if (patch === null) return document;
  if (!isList(patch) || !patch.every(isRecord)) {
    throw badRequest("error decoding patch: a JSON patch is a list of operations, each of them an object");
  }
  if (patch.length > MAX_OPERATIONS) {
    throw tooLarge(`The allowed maximum operations in a JSON patch is ${MAX_OPERATIONS}, got ${patch.length}`);
  }
  const draft = new Draft(document);
  for (const operation of patch) perform(draft, operation);
  checkNesting(draft.root);
  return draft.root;
}

function perform(draft: Draft, operation: JsonRecord): void {
  const path = pointerIn(operation, "path");
  const value = operation.value ?? null;
  switch (operation.op) {
    case "add":
      draft.add(path, value);
      break;
    case "remove":
      draft.remove(path);
      break;
    case "replace":
      draft.replace(path, value);
      break;
    case "copy":
      draft.add(path, draft.copyOf(pointerIn(operation, "from")));
      break;
    case "move":
      draft.add(path, draft.remove(pointerIn(operation, "from")));
      break;
    case "test":
      if (!deepEqual(draft.read(path), value)) throw rejected(`testing value ${path} failed`);
      break;
    default:
      throw rejected(`unknown operation ${stringifyJson(operation.op)}`);
  }
}

function pointerIn(operation: JsonRecord, field: "path" | "from"): string {
  const pointer = operation[field];
  if (typeof pointer !== "string") throw rejected(`an operation has no "${field}"`);
  return pointer;
}

/** Kubernetes gives only the first half of this message. The rest says which operation failed. */
function rejected(why: string): ApiError {
  return new ApiError(422, "Invalid", `the server rejected our request due to an error in our request: ${why}`, {});
}

/** A document being patched. Each object or list is copied the first time it changes, and the rest stay shared. */
class Draft {
  root: unknown;
  readonly #copies = new Map<unknown, Container>();
  #copiedBytes = 0;

  constructor(root: unknown) {
    this.root = root;
  }

  read(pointer: string): unknown {
    let value = this.root;
    for (const step of pointer === "" ? [] : stepsOf(pointer)) value = childOf(value, step, pointer);
    return value;
  }

  copyOf(pointer: string): unknown {
    const value = this.read(pointer);
    checkNesting(value);
    const text = stringifyJson(value);
    this.#copiedBytes += text.length;
    if (this.#copiedBytes > MAX_COPIED_BYTES) throw rejected(`copies may add at most ${MAX_COPIED_BYTES} bytes`);
    return parseJson(text);
  }

  add(pointer: string, value: unknown): void {
    const { parent, step } = this.#open(pointer);
    if (!Array.isArray(parent)) setOwn(parent, step, value);
    else parent.splice(step === "-" ? parent.length : indexIn(parent.length + 1, step, pointer), 0, value);
  }

  replace(pointer: string, value: unknown): void {
    if (pointer === "") {
      this.root = value;
      return;
    }
    const { parent, step } = this.#open(pointer);
    setChild(parent, step, value, pointer);
  }

  remove(pointer: string): unknown {
    const { parent, step } = this.#open(pointer);
    if (Array.isArray(parent)) return parent.splice(indexIn(parent.length, step, pointer), 1)[0];
    const removed = own(parent, step);
    if (removed === undefined) throw missing(pointer);
    delete parent[step];
    return removed;
  }

  /** Makes every container on the way to a value writable, and returns the last of them. */
  #open(pointer: string): { parent: Container; step: string } {
    const steps = stepsOf(pointer);
    const last = steps.pop() ?? "";
    let parent = this.#writable(this.root, pointer);
    this.root = parent;
    for (const step of steps) {
      const child = this.#writable(childOf(parent, step, pointer), pointer);
      setChild(parent, step, child, pointer);
      parent = child;
    }
    return { parent, step: last };
  }

  #writable(value: unknown, pointer: string): Container {
    let copy = this.#copies.get(value);
    if (copy !== undefined) return copy;
    if (isList(value)) copy = [...value];
    else if (isRecord(value)) copy = { ...value };
    else throw missing(pointer);
    this.#copies.set(copy, copy);
    return copy;
  }
}

function stepsOf(pointer: string): string[] {
  const steps = pointer.split("/").slice(1);
  if (steps.length === 0 || steps.length > MAX_SERVED_NESTING) throw missing(pointer);
  return steps.map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
}

function childOf(parent: unknown, step: string, pointer: string): unknown {
  if (isList(parent)) return parent[indexIn(parent.length, step, pointer)];
  if (isRecord(parent)) return own(parent, step) ?? null;
  throw missing(pointer);
}

function setChild(parent: Container, step: string, value: unknown, pointer: string): void {
  if (Array.isArray(parent)) parent[indexIn(parent.length, step, pointer)] = value;
  else setOwn(parent, step, value);
}

function indexIn(length: number, step: string, pointer: string): number {
  const index = /^[+-]?\d+$/.test(step) ? Number(step) : Number.NaN;
  if (!(index >= -length && index < length)) throw missing(pointer);
  return index < 0 ? index + length : index;
}

function missing(pointer: string): ApiError {
  return rejected(`the object has no path ${JSON.stringify(pointer.slice(0, 200))}`);
}
