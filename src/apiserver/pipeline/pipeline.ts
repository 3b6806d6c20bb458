import type { ApiRequest } from "../../api/request.ts";
import type { RequestContext, ServerContext } from "../context.ts";
import type { Resource } from "../resource.ts";
import type { AdmissionChain } from "./admission-chain.ts";
import type { Call } from "./call.ts";
import type { Storage } from "./storage.ts";

export type Caller = Pick<RequestContext, "user" | "manager" | "warn" | "annotate">;

/** What HTTP and in-process requests share: from here on they are served by the same code. */
export class Pipeline {
  readonly server: ServerContext;
  readonly #storage: Storage;
  readonly #admission: AdmissionChain;

  constructor(server: ServerContext, storage: Storage, admission: AdmissionChain) {
    this.server = server;
    this.#storage = storage;
    this.#admission = admission;
  }

  callFor(resource: Resource, request: ApiRequest, caller: Caller, duplicateFields: readonly string[] = []): Call {
    if (resource.deprecation) caller.warn(resource.deprecation);
    return {
      server: this.server,
      storage: this.#storage,
      admission: this.#admission,
      resource,
      request,
      user: caller.user,
      manager: request.options.fieldManager || caller.manager,
      warn: caller.warn,
      annotate: caller.annotate,
      duplicateFields,
    };
  }
}
