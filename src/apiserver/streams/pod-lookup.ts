import { badRequest, notFound } from "../../api/errors.ts";
import { type Pod, Pods } from "../../api/types/core-v1.ts";
import type { RequestContext } from "../context.ts";

export function requestedPod({ server, request }: RequestContext, name = request.name ?? ""): Pod {
  const pod = server.reader.get(Pods, { namespace: request.namespace, name });
  if (pod === undefined) throw notFound(Pods, name);
  return pod;
}

/** A pod with one container needs no name for it. */
export function chosenContainer({ metadata, spec }: Pod, asked: string | null): string {
  const all = [...(spec.initContainers ?? []), ...spec.containers, ...(spec.ephemeralContainers ?? [])];
  const names = all.map(({ name }) => name);
  const chosen = asked || (spec.containers.length === 1 ? spec.containers[0]?.name : undefined);
  if (chosen === undefined) {
    throw badRequest(
      `a container name must be specified for pod ${metadata.name}, choose one of: [${names.join(" ")}]`,
    );
  }
  if (!names.includes(chosen)) throw badRequest(`container ${chosen} is not valid for pod ${metadata.name}`);
  return chosen;
}

/** A path on the node's server, such as `/exec/default/web/main`. */
export function nodePath(
  route: string,
  { metadata }: Pod,
  container: string | undefined,
  query: URLSearchParams,
): string {
  const segments = [route, metadata.namespace, metadata.name, container].filter(Boolean);
  return `/${segments.join("/")}?${query}`;
}

/** In a query, anything but `0` and `false` is true. */
export function isTrue(query: URLSearchParams, name: string): boolean {
  const value = query.get(name);
  return value !== null && !["0", "false"].includes(value.toLowerCase());
}
