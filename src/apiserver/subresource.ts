import type { KubeObject } from "../api/object.ts";
import type { ResourceType } from "../api/resource-type.ts";
import type { RequestContext } from "./context.ts";
import type { HttpRequest, HttpResponse } from "./http/message.ts";
import type { WriteRules } from "./resource.ts";

export type Subresource<T> = PartSubresource<T> | ActionSubresource | ConnectSubresource;

/**
 * Reads and writes the whole object but changes one part of it, as `approval` and `resize` do.
 * Its `prepare` takes that part from the new object and the rest from the previous one.
 */
export type PartSubresource<T> = WriteRules<T> & {
  readonly type: "part";
  /** The default is get, patch and update. */
  readonly verbs?: readonly ("get" | "patch" | "update")[];
};

/** Takes a POST of another kind, as `binding` and `eviction` do. Admission sees that body. */
export type ActionSubresource<Body = KubeObject> = {
  readonly type: "action";
  readonly body: ResourceType<Body>;
  /** Older API versions of the body that have the same shape and are still accepted. */
  readonly olderVersions?: readonly string[];
  /** Whether the body may leave out the name that the path gives. */
  readonly mayOmitName?: boolean;
  defaults?(body: Body): Body;
  /** Its result is the answer, sent as 201. Undefined stands for a successful Status. */
  perform(body: Body, context: RequestContext): Promise<unknown>;
};

/** Speaks HTTP itself, as `log`, `exec` and `proxy` do. The request is authorized before it gets here. */
export type ConnectSubresource = {
  readonly type: "connect";
  /** As discovery lists them. */
  readonly verbs: readonly string[];
  /** The kind that discovery names, such as `PodExecOptions`. */
  readonly kind: string;
  /** The object that admission sees for the CONNECT operation. Without it, admission is not asked. */
  options?(request: HttpRequest, rest: string): Readonly<Record<string, unknown>>;
  /** `rest` is the escaped path after the subresource's name: empty, or starting with a slash. */
  connect(request: HttpRequest, rest: string, context: RequestContext): Promise<HttpResponse>;
};

export function defineAction<Body extends KubeObject>(
  action: Omit<ActionSubresource<Body>, "type">,
): ActionSubresource {
  return { type: "action", ...action };
}
