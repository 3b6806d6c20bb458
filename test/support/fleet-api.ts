import { fleetPart } from "../../src/apiserver/kinds/fleet/part.ts";
import { joinCluster } from "../../src/operations/fleet/join.ts";
import { startTestCluster } from "./cluster.ts";

/** A hub's API server without its controllers, and a whole cluster that `join(name)` makes a member of it. */
export async function startHubAndMember() {
  const hub = await startTestCluster({ components: [], parts: [fleetPart] });
  const member = await startTestCluster({ seed: 2 });
  const { server: apiEndpoint, caCertificate: caBundle } = member.connection;
  const join = (name, options = {}, client = member.client) =>
    joinCluster(hub.client, client, { name, apiEndpoint, caBundle, clock: member.clock, ...options });
  return { hub, member, join };
}
