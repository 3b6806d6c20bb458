import type { Draft, KubeObject, ObjectRef } from "../api/object.ts";
import type { ApiRequest } from "../api/request.ts";
import type { ResourceType } from "../api/resource-type.ts";
import type { Client } from "../client/client.ts";
import type { Environment } from "../environment/environment.ts";
import type { Access, Decision, User } from "./identity.ts";
import type { Registry } from "./registry.ts";

export type ServerSettings = {
  /** The range of Services' cluster IPs, such as `10.96.0.0/16`. Its first address is the `kubernetes` Service's. */
  readonly serviceCidr: string;
  readonly nodePortRange: { readonly first: number; readonly last: number };
  /** Where pods and nodes reach this server. */
  readonly advertised: { readonly address: string; readonly port: number };
  /** Which of `controller-manager` and `scheduler` this process stands in for. */
  readonly ownComponents?: readonly string[];
};

/** The committed state, straight from memory and without authorization, in each resource's stored version. */
export interface Reader {
  get<T extends KubeObject>(type: ResourceType<T>, ref: ObjectRef): T | undefined;
  /** In name order. */
  list<T extends KubeObject>(type: ResourceType<T>, namespace?: string): T[];
  /** Reports what exists as new, then each change as it commits, before its writer is answered. */
  onChange<T extends KubeObject>(
    type: ResourceType<T>,
    listener: (current: T | undefined, previous: T | undefined) => void,
  ): void;
  /** A value that is computed on first use, and again after any change to these resources. */
  derived<Value>(types: readonly ResourceType<KubeObject>[], compute: () => Value): () => Value;
}

/**
 * Other objects to be written atomically with the request's own, such as a Service's address or a quota's usage.
 * They skip the pipeline, and their type need not be served. If another writer changes one first, the whole
 * request is tried again. On a dry run nothing is written.
 */
export interface Transaction {
  /** Sees this transaction's changes, and writes that are not yet durable. */
  peek<T extends KubeObject>(type: ResourceType<T>, ref: ObjectRef): T | undefined;
  /** Creates the object, giving it a uid and a creation time, or replaces it. */
  put<T extends KubeObject>(type: ResourceType<T>, object: Draft<T> & { readonly metadata: ObjectRef }): void;
  remove(type: ResourceType<KubeObject>, ref: ObjectRef): void;
}

/** What the parts of one API server share. */
export type ServerContext = Environment & {
  readonly settings: ServerSettings;
  readonly registry: Registry;
  readonly reader: Reader;
  /** The server's own client: all-powerful, but through the whole pipeline. */
  readonly client: Client;
  /** Aborts when the server stops. */
  readonly signal: AbortSignal;
  authorize(access: Access): Decision;
  /** Commits what `work` puts in the transaction, all or nothing. `work` may run again after a conflict. */
  transact(work: (transaction: Transaction) => void): Promise<void>;
  /**
   * Changes a stored object without admission, validation or field tracking, as binding a pod does.
   * `change` may run again after a conflict, and refuses by throwing.
   */
  rewrite<T extends KubeObject>(
    type: ResourceType<T>,
    ref: ObjectRef,
    change: (current: T) => T,
    options: { readonly dryRun?: boolean },
  ): Promise<T>;
};

/** One request on its way through the pipeline. */
export type RequestContext = {
  readonly server: ServerContext;
  readonly user: User;
  readonly request: ApiRequest;
  /** The field manager: the request's own, or else its user agent. */
  readonly manager: string;
  /** Sent to the client as a `Warning` header. */
  warn(text: string): void;
  /** Adds to the request's audit event, if it has one. The first value for a key stands. */
  readonly annotate?: (key: string, value: string) => void;
};

export type WriteContext = RequestContext & { readonly transaction: Transaction };
