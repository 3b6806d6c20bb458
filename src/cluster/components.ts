import { ClusterRoleBindings, ClusterRoles } from "../api/types/rbac-v1.ts";
import { serviceAccountUser, type User } from "../apiserver/identity.ts";
import type { Client } from "../client/client.ts";
import { messageOf } from "../environment/errors.ts";
import type { Component } from "../reconcile/component.ts";
import { EventRecorder } from "../reconcile/events.ts";
import type { ControlPlane } from "./control-plane.ts";

/** All that components need of a cluster, in this process or another. */
export type ComponentHost = Omit<ControlPlane, "dataDir" | "port" | "listenOn">;

function userOf({ name, user }: Component): User {
  return user ? { name: user, groups: ["system:authenticated"] } : serviceAccountUser("kube-system", name);
}

/** Gives each component what it needs beyond Kubernetes' standard roles, as the ClusterRole `flotilla:NAME`. */
export async function grantRules(components: readonly Component[], client: Client): Promise<void> {
  const how = { fieldManager: "flotilla", force: true };
  const names = new Set(components.filter(({ rules }) => rules).map(({ name }) => name));
  const writes = [...names].flatMap((name) => {
    const namesakes = components.filter((component) => component.name === name);
    const metadata = { name: `flotilla:${name}` };
    const rules = namesakes.flatMap((component) => component.rules ?? []);
    const subjects = [...new Set(namesakes.map((component) => userOf(component).name))].map((user) => ({
      kind: "User",
      name: user,
    }));
    const roleRef = { apiGroup: ClusterRoles.group, kind: ClusterRoles.kind, name: metadata.name };
    return [
      client.apply(ClusterRoles, { metadata, rules }, how),
      client.apply(ClusterRoleBindings, { metadata, roleRef, subjects }, how),
    ];
  });
  await Promise.all(writes);
}

/** Runs each component as its own identity. Resolves when the host's signal has aborted and all have stopped. */
export async function runComponents(components: readonly Component[], host: ComponentHost): Promise<void> {
  const { clock, random, informers, signal } = host;
  const runOne = async (component: Component): Promise<void> => {
    const environment = { clock, random, log: host.log.child({ component: component.name }) };
    const client = host.clientFor(userOf(component), component.fieldManager ?? "kube-controller-manager");
    const events = new EventRecorder(client, { component: component.name }, environment);
    try {
      await component.run({ ...environment, client, informers, events, signal });
    } catch (error) {
      if (!signal.aborted) environment.log.error("stopped", { error: messageOf(error) });
    }
  };
  await Promise.all(components.map(runOne));
}
