import type { Encoded } from "../../api/encoded.ts";
import { keyOfRef } from "../../api/object.ts";
import type { ListMeta } from "../../api/types/meta-v1.ts";
import type { RequestContext, Transaction, WriteContext } from "../context.ts";
import type { Resource } from "../resource.ts";
import type { AdmissionChain } from "./admission-chain.ts";
import type { Storage } from "./storage.ts";

/** An authorized request, with the resource that it names and the means to serve it. */
export type Call = RequestContext & {
  readonly resource: Resource;
  readonly storage: Storage;
  readonly admission: AdmissionChain;
  /** The paths of keys that the body gave twice. Only its text can tell. */
  readonly duplicateFields: readonly string[];
};

/** An answer, before it is given a media type. */
export type Outcome =
  | { readonly type: "object"; readonly code: number; readonly encoded: Encoded }
  | { readonly type: "list"; readonly items: readonly Encoded[]; readonly metadata: ListMeta }
  /** Not of the resource's own kind: a Status, a Scale or a token. */
  | { readonly type: "other"; readonly code: number; readonly value: unknown };

export function writeContextOf(call: Call, transaction: Transaction): WriteContext {
  const { server, user, request, manager, warn, annotate } = call;
  return { server, user, request, manager, warn, annotate, transaction };
}

export function nameIn({ request }: Call): string {
  return request.name ?? "";
}

export function keyIn(call: Call): string {
  return keyOfRef({ namespace: call.request.namespace, name: nameIn(call) });
}
