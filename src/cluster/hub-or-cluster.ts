import { ServiceAccounts } from "../api/types/core-v1.ts";
import { ClusterRoles } from "../api/types/rbac-v1.ts";
import type { Client } from "../client/client.ts";
import { UserError } from "../environment/errors.ts";
import type { Component } from "../reconcile/component.ts";
import { roleNameOf } from "./components.ts";

const FLEET_CONTROLLER = "fleet-controller";

/**
 * Refuses to open a hub's data as a cluster, which would run its templates, or a cluster's as a hub, which would
 * abandon its pods. Every start grants its components their roles before anything makes the default account.
 */
export async function checkHubOrCluster(
  client: Client,
  components: readonly Component[],
  dataDir: string,
): Promise<void> {
  const hasRun = (await client.find(ServiceAccounts, { namespace: "default", name: "default" })) !== undefined;
  if (!hasRun) return;
  const wasHub = (await client.find(ClusterRoles, { name: roleNameOf(FLEET_CONTROLLER) })) !== undefined;
  if (wasHub === components.some(({ name }) => name === FLEET_CONTROLLER)) return;
  const [holds, command] = wasHub ? ["a fleet's hub", "hub"] : ["a cluster, not a hub", "up"];
  throw new UserError(`${dataDir} holds ${holds}. Start it with \`flotilla ${command}\`, or pass another --data-dir.`);
}
