import type { KubeObject } from "../api/object.ts";
import type { ResourceNames } from "../api/resource-type.ts";
import type { AdmissionPlugin } from "./admission.ts";
import type { ServerContext } from "./context.ts";
import type { HttpRequest, HttpResponse } from "./http/message.ts";
import type { RequestLine } from "./http/request-line.ts";
import type { Access, Decision, User } from "./identity.ts";
import type { Resource } from "./resource.ts";
import type { Subresource } from "./subresource.ts";

/** A path that is not a resource. The caller is authenticated, and authorized for that path, before it is handled. */
export type Route = {
  /** Exact, or ending in `/*` for everything below. */
  readonly path: string;
  handle(request: HttpRequest, user: User): HttpResponse | Promise<HttpResponse>;
};

/** A request from the network, as its answer begins. */
export type ServedRequest = {
  readonly request: HttpRequest;
  /** Undefined if authentication failed. */
  readonly user: User | undefined;
  /** Undefined if the path is not a resource's. */
  readonly line: RequestLine | undefined;
  /** What webhooks and policies want on record. */
  readonly annotations?: ReadonlyMap<string, string>;
  readonly code: number;
  readonly isStreaming: boolean;
  readonly durationMs: number;
};

/** What one area adds to the server. The server itself knows no kind, credential or policy. */
export type ServerPart = {
  readonly resources?: readonly Resource[];
  /** Added to resources that another part defines. */
  readonly subresources?: readonly {
    readonly of: ResourceNames;
    readonly name: string;
    readonly subresource: Subresource<KubeObject>;
  }[];
  readonly admission?: readonly AdmissionPlugin[];
  readonly routes?: readonly Route[];
  /** Says who is calling, impersonation included, or throws. Exactly one part has this and `authorize`. */
  authenticate?(request: HttpRequest): User | Promise<User>;
  authorize?(access: Access): Decision;
  observe?(served: ServedRequest): void;
  /** Runs before the server serves, once the system namespaces exist. It runs on every start, so it must be quick. */
  bootstrap?(): Promise<void>;
  /** Background work, from after the bootstrap until the server's signal aborts. */
  run?(): Promise<void>;
};

/** Called once per server. `server.registry` is not complete until every part has been made. */
export type PartFactory = (server: ServerContext) => ServerPart;
