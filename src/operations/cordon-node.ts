import { Nodes } from "../api/types/core-v1.ts";
import type { Client } from "../client/client.ts";

export type NodeCordonOptions = { readonly name: string; readonly cordoned: boolean; readonly dryRun?: boolean };

/** Keeps new pods off a node, or lets them in again. Resolves with whether that changed anything. */
export async function setNodeCordon(client: Client, { name, cordoned, dryRun }: NodeCordonOptions): Promise<boolean> {
  const node = await client.get(Nodes, { name });
  if ((node.spec?.unschedulable ?? false) === cordoned) return false;
  const body = { spec: { unschedulable: cordoned || null } };
  await client.patch(Nodes, { name }, { type: "merge", body }, { dryRun });
  return true;
}
