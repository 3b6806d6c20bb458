import { unavailable } from "../../api/errors.ts";
import { keyOfRef, type ObjectRef } from "../../api/object.ts";
import {
  type APIService,
  type APIServiceCondition,
  type APIServiceSpec,
  APIServices,
} from "../../api/types/apiregistration-v1.ts";
import { Services } from "../../api/types/core-v1.ts";
import { EndpointSlices } from "../../api/types/discovery-v1.ts";
import type { APIResource } from "../../api/types/meta-v1.ts";
import { deepEqual } from "../../api/values.ts";
import type { KeyPair } from "../../pki/credentials.ts";
import { WorkQueue } from "../../reconcile/work-queue.ts";
import { withCondition } from "../../rules/conditions.ts";
import type { ServerContext } from "../context.ts";
import { apiServiceName, LOCAL_CONDITION } from "./api-services.ts";
import { checkAvailability } from "./availability.ts";
import { workThrough } from "./background.ts";
import { FrontProxy, serviceOf } from "./proxy.ts";

const RECHECK_AVAILABLE_MS = 30_000;
const RECHECK_UNAVAILABLE_MS = 5000;
/** So many silent servers can be waited for before the checks of others are delayed. */
const CHECKS_AT_ONCE = 32;

/** Handing away the core group, or APIServices themselves, could never be undone. */
function isRemote({ service, group }: APIServiceSpec): boolean {
  return service !== undefined && Boolean(group) && group !== APIServices.group;
}

/** Routes each APIService's group version to its Service for as long as that answers, and says so in its status. */
export class Aggregator {
  readonly #server: ServerContext;
  readonly #proxy: FrontProxy;
  readonly #queue: WorkQueue;
  /** By APIService name. */
  readonly #remote = new Map<string, APIServiceSpec>();

  constructor(server: ServerContext, frontProxyCa: KeyPair) {
    this.#server = server;
    this.#proxy = new FrontProxy(server, frontProxyCa);
    this.#queue = new WorkQueue({ ...server, workers: CHECKS_AT_ONCE });
  }

  /** From here on a remote API is at least known, so that nobody takes its objects for deleted. */
  follow(): void {
    const { reader } = this.#server;
    reader.onChange(APIServices, (current, previous) => this.#changed(current, previous));
    reader.onChange(Services, (current, previous) => this.#backendChanged((current ?? previous)?.metadata));
    reader.onChange(EndpointSlices, (current, previous) => {
      const { namespace, labels } = (current ?? previous)?.metadata ?? {};
      this.#backendChanged({ namespace, name: labels?.["kubernetes.io/service-name"] ?? "" });
    });
  }

  run(): Promise<void> {
    return workThrough(this.#server, this.#queue, "check an APIService", (name) => this.#check(name));
  }

  #changed(current: APIService | undefined, previous: APIService | undefined): void {
    if (deepEqual(current?.spec, previous?.spec)) return;
    if (current && isRemote(current.spec)) {
      if (!this.#remote.has(current.metadata.name)) this.#route(current.spec, undefined);
      this.#remote.set(current.metadata.name, current.spec);
    } else if (previous && this.#remote.delete(previous.metadata.name)) {
      this.#queue.forget(previous.metadata.name);
      this.#server.registry.removeDelegate(previous.spec.group ?? "", previous.spec.version ?? "");
    }
    if (current?.spec.service || (current && previous)) this.#queue.add(current.metadata.name);
  }

  #backendChanged(service: ObjectRef | undefined): void {
    for (const [name, spec] of this.#remote) {
      if (service && keyOfRef(serviceOf(spec)) === keyOfRef(service)) this.#queue.add(name);
    }
  }

  async #check(name: string): Promise<void> {
    const { registry, clock } = this.#server;
    const spec = this.#remote.get(name);
    if (spec === undefined) return this.#report(name, LOCAL_CONDITION);
    const { condition, resources } = await checkAvailability(this.#server, this.#proxy, spec);
    if (this.#remote.get(name) !== spec || this.#server.signal.aborted) return;
    const routed = registry.delegateFor(spec.group ?? "", spec.version ?? "");
    if (!deepEqual(routed?.resources, resources)) this.#route(spec, resources);
    this.#queue.addAt(name, clock.nowMs() + (resources ? RECHECK_AVAILABLE_MS : RECHECK_UNAVAILABLE_MS));
    await this.#report(name, condition);
  }

  #route({ group = "", version = "" }: APIServiceSpec, resources: readonly APIResource[] | undefined): void {
    this.#server.registry.addDelegate({
      group,
      version,
      resources,
      handle: async (request, user) => {
        const spec = this.#remote.get(apiServiceName({ group, version }));
        if (spec === undefined || resources === undefined) throw unavailable("service unavailable");
        return this.#proxy.forward(spec, request, user);
      },
    });
  }

  #report(name: string, condition: APIServiceCondition): Promise<void> {
    return this.#server.transact((transaction) => {
      const current = transaction.peek(APIServices, { name });
      const conditions = withCondition(current?.status?.conditions, condition, this.#server.clock.nowMs());
      if (current && conditions !== current.status?.conditions) {
        transaction.put(APIServices, { ...current, status: { conditions } });
      }
    });
  }
}
