import type { Ref } from "./protocol.ts";

export function idOf({ cluster, kind, namespace, name }: Ref): string {
  return `${cluster}/${kind}/${namespace}/${name}`;
}

export function refOf(id: string): Ref {
  const [cluster = "", kind = "", namespace = "", name = ""] = id.split("/");
  return { cluster, kind, namespace, name };
}
