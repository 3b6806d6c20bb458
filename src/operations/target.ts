import type { KubeObject, ObjectRef } from "../api/object.ts";
import type { ResourceType } from "../api/resource-type.ts";
import { type Scale, Scales } from "../api/types/autoscaling-v1.ts";
import type { Client } from "../client/client.ts";
import { type DiscoveredResource, discover, discoverVersion, resourceNamed } from "../client/discovery.ts";
import { UserError } from "../environment/errors.ts";

/** The object that an operation is about. */
export type Target = {
  readonly type: ResourceType<KubeObject>;
  readonly ref: ObjectRef;
  /** Such as `deployment/web`. */
  readonly title: string;
  readonly isScalable: boolean;
};

export function titleOf({ kind, metadata }: Pick<KubeObject, "kind"> & { readonly metadata: ObjectRef }): string {
  return `${kind.toLowerCase()}/${metadata.name}`;
}

/** They win over other groups' kinds of the same name, and hold most targets. Each other group costs a request. */
const USUAL_VERSIONS = ["v1", "apps/v1"];

async function findResource(client: Client, kind: string): Promise<DiscoveredResource> {
  // A failure here comes up again in the full discovery, which reports it.
  const usualLists = await Promise.all(USUAL_VERSIONS.map((each) => discoverVersion(client, each).catch(() => [])));
  const usual = resourceNamed(usualLists.flat(), kind);
  if (usual !== undefined) return usual;

  const { resources, failures } = await discover(client);
  const resource = resourceNamed(resources, kind);
  if (resource !== undefined) return resource;
  const doubts = [...failures].map(([apiVersion, why]) => ` ${apiVersion} did not answer: ${why}.`).join("");
  throw new UserError(`The cluster has no kind "${kind}". \`kubectl api-resources\` lists its kinds.${doubts}`);
}

/** Finds the kind in `KIND/NAME`, by any name that kubectl would take for it. */
export async function resolveTarget(client: Client, typed: string, namespace = "default"): Promise<Target> {
  const [kind, name, ...rest] = typed.split("/");
  if (!kind || !name || rest.length > 0) throw new UserError(`"${typed}" is not KIND/NAME, as in deployment/web.`);
  const { type, subresources } = await findResource(client, kind);
  const ref = { namespace: type.namespaced ? namespace : undefined, name };
  return { type, ref, title: titleOf({ kind: type.kind, metadata: ref }), isScalable: subresources.includes("scale") };
}

export async function readScale(client: Client, { type, ref, title, isScalable }: Target): Promise<Scale> {
  const call = { verb: "get", subresource: "scale" } as const;
  const scale = isScalable ? await client.subresource(type, ref, Scales, call) : undefined;
  if (scale === undefined) throw new UserError(`Cannot scale ${title}: a ${type.kind} has no scale subresource.`);
  return scale;
}
