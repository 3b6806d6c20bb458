import { hostname } from "node:os";
import { unavailable } from "../api/errors.ts";
import { administrator, type User } from "../apiserver/identity.ts";
import type { ApiServer } from "../apiserver/server.ts";
import { Client } from "../client/client.ts";
import type { Transport } from "../client/transport.ts";
import type { Component } from "../reconcile/component.ts";
import { Informers } from "../reconcile/informers.ts";
import { type Term, whileLeading } from "../reconcile/leader-election.ts";
import { runComponents } from "./components.ts";
import type { ControlPlane } from "./control-plane.ts";

/** Kubernetes' own names, so that its scheduler or controller manager can stand for election beside ours. */
function leaseNameOf({ user }: Component): string {
  return user === "system:kube-scheduler" ? "kube-scheduler" : "kube-controller-manager";
}

function fenced(transport: Transport, term: Term): Transport {
  return {
    ...transport,
    call: (request) =>
      term.isCurrent() ? transport.call(request) : Promise.reject(unavailable("this server has lost the lead")),
  };
}

/** Where several servers share a store, each group of components runs on whichever server holds its Lease. */
export async function runElectedComponents(
  components: readonly Component[],
  server: ApiServer,
  controlPlane: ControlPlane,
): Promise<void> {
  const { clock, random, log, signal } = controlPlane;
  const identity = `${hostname()}_${random.uuid()}`;
  const client = controlPlane.clientFor(administrator("system:flotilla"), "flotilla");

  const elections = [...new Set(components.map(leaseNameOf))].map((name) => {
    const group = components.filter((component) => leaseNameOf(component) === name);
    const candidate = { clock, random, log, signal, client, identity, lease: { namespace: "kube-system", name } };
    return whileLeading(candidate, (term) => {
      // Each term reads the cluster afresh, and leaves no listener behind.
      const informers = new Informers({ clock, random, log, client: server.context.client, signal: term.signal });
      const clientFor = (user: User, manager: string): Client =>
        new Client(fenced(server.transportFor(user, manager), term));
      return runComponents(group, { clock, random, log, informers, clientFor, signal: term.signal });
    });
  });
  await Promise.all(elections);
}
