export type User = {
  readonly name: string;
  readonly uid?: string;
  readonly groups: readonly string[];
  readonly extra?: Readonly<Record<string, readonly string[]>>;
  /** Who is really calling, if this user is being impersonated. */
  readonly impersonator?: User;
};

/** Something that a user wants to do: a verb on a resource, or an HTTP method (in lower case) on any other path. */
export type Access = { readonly user: User; readonly verb: string } & (
  | {
      readonly group: string;
      readonly version?: string;
      readonly resource: string;
      readonly subresource?: string;
      readonly namespace?: string;
      readonly name?: string;
      readonly fieldSelector?: string;
    }
  | { readonly path: string }
);

export type Decision = { readonly allowed: boolean; readonly reason?: string };

export function administrator(name: string): User {
  return { name, groups: ["system:masters", "system:authenticated"] };
}

export function serviceAccountUser(namespace: string, name: string): User {
  return {
    name: `system:serviceaccount:${namespace}:${name}`,
    groups: ["system:serviceaccounts", `system:serviceaccounts:${namespace}`, "system:authenticated"],
  };
}

export function nodeUser(nodeName: string): User {
  return { name: `system:node:${nodeName}`, groups: ["system:nodes", "system:authenticated"] };
}
