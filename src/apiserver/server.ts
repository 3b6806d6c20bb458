import { isAlreadyExists, notFound } from "../api/errors.ts";
import { type KubeObject, keyOfRef, type ObjectRef } from "../api/object.ts";
import { expectType, type ResourceType } from "../api/resource-type.ts";
import { Namespaces } from "../api/types/core-v1.ts";
import { Client } from "../client/client.ts";
import type { Transport } from "../client/transport.ts";
import type { Environment } from "../environment/environment.ts";
import { messageOf } from "../environment/errors.ts";
import type { Store } from "../store/store.ts";
import type { ServerContext, ServerSettings } from "./context.ts";
import { Gate, HTTP_LIMITS, type HttpLimits } from "./http/gate.ts";
import { Router } from "./http/router.ts";
import { administrator, type User } from "./identity.ts";
import { localTransport } from "./local-transport.ts";
import { metricsPart } from "./observe/metrics.ts";
import type { PartFactory, Route, ServerPart } from "./part.ts";
import { AdmissionChain } from "./pipeline/admission-chain.ts";
import { reshape } from "./pipeline/decode.ts";
import { Pipeline } from "./pipeline/pipeline.ts";
import { Storage } from "./pipeline/storage.ts";
import { CacheReader } from "./reader.ts";
import { Registry } from "./registry.ts";

export type ApiServerOptions = {
  readonly environment: Environment;
  readonly settings: ServerSettings;
  readonly store: Store;
  readonly parts: readonly PartFactory[];
  readonly signal: AbortSignal;
  /** Makes any change to a shared object throw. It costs time, so it is for tests. */
  readonly freezeObjects?: boolean;
  readonly limits?: Partial<HttpLimits>;
};

const SYSTEM_NAMESPACES = ["default", "kube-system", "kube-public", "kube-node-lease"];

/** An API server without a socket: a store, the pipeline, and the parts that give it kinds and policies. */
export class ApiServer {
  readonly context: ServerContext;
  readonly pipeline: Pipeline;
  readonly router: Router;
  readonly gate: Gate;
  /** Every path that is not a resource's. */
  readonly routes: readonly Route[];
  readonly #storage: Storage;
  readonly #parts: readonly ServerPart[];

  constructor({ environment, settings, store, parts, signal, limits, freezeObjects = false }: ApiServerOptions) {
    const admission = new AdmissionChain();
    const registry = new Registry();
    this.#storage = new Storage(store, environment, { freezeObjects });
    this.context = {
      ...environment,
      settings,
      registry,
      signal,
      reader: new CacheReader(store.cache),
      client: new Client(this.transportFor(administrator("system:apiserver"), "kube-apiserver")),
      authorize: (access) => authorize(access),
      transact: (work) => this.#storage.transact(work),
      rewrite: (type, ref, change, options) => this.#rewrite(type, ref, change, options.dryRun),
    };
    this.pipeline = new Pipeline(this.context, this.#storage, admission);

    this.gate = new Gate({ ...HTTP_LIMITS, ...limits });

    this.#parts = [...parts, metricsPart(store, this.gate)].map((makePart) => makePart(this.context));
    for (const resource of this.#parts.flatMap((part) => part.resources ?? [])) registry.add(resource);
    for (const { of, name, subresource } of this.#parts.flatMap((part) => part.subresources ?? [])) {
      registry.addSubresource(of, name, subresource);
    }
    admission.add(this.#parts.flatMap((part) => part.admission ?? []));

    const guard = this.#parts.find((part) => part.authenticate);
    if (!guard?.authenticate || !guard.authorize) throw new TypeError("no part authenticates and authorizes");
    const authorize = guard.authorize.bind(guard);
    this.routes = this.#parts.flatMap((part) => part.routes ?? []);
    this.router = new Router({
      pipeline: this.pipeline,
      gate: this.gate,
      routes: this.routes,
      authenticate: guard.authenticate.bind(guard),
      observe: (served) => {
        for (const part of this.#parts) part.observe?.(served);
      },
    });
  }

  /** `warn` hears what a client over HTTP would get as `Warning` headers. */
  transportFor(user: User, fieldManager: string, warn: (text: string) => void = () => {}): Transport {
    return localTransport(this, user, fieldManager, warn);
  }

  /** Creates what every cluster starts with, and leaves alone what is already there. */
  async bootstrap(): Promise<void> {
    const { client, reader } = this.context;
    const missing = SYSTEM_NAMESPACES.filter((name) => reader.get(Namespaces, { name }) === undefined);
    const createNamespace = (name: string): Promise<unknown> =>
      client.create(Namespaces, { metadata: { name }, spec: {} }).catch((error: unknown) => {
        if (!isAlreadyExists(error)) throw error;
      });
    await Promise.all(missing.map(createNamespace));
    await Promise.all(this.#parts.map((part) => part.bootstrap?.()));
  }

  /** Does the parts' background work until the signal aborts. */
  async run(): Promise<void> {
    const { log, signal } = this.context;
    const report = (error: unknown): void => {
      if (!signal.aborted) log.error("a part of the API server stopped", { error: messageOf(error) });
    };
    await Promise.all(this.#parts.map((part) => part.run?.().catch(report)));
  }

  #rewrite<T extends KubeObject>(
    type: ResourceType<T>,
    ref: ObjectRef,
    change: (current: T) => T,
    dryRun: boolean | undefined,
  ): Promise<T> {
    const resource = this.context.registry.find(type);
    return this.#storage.retrying(async () => {
      const found = resource && (await this.#storage.findLatest(resource, keyOfRef(ref)));
      if (resource === undefined || found === undefined) throw notFound(type, ref.name);
      const current = expectType(type, found.served.object);
      const { object } = reshape(resource, change(current), current);
      return expectType(type, (await this.#storage.put(resource, object, { found, dryRun })).object);
    });
  }
}
