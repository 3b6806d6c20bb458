import { resolve } from "node:path";
import { Clusters } from "../api/fleet/cluster.ts";
import { ClusterRoleBindings, ClusterRoles } from "../api/types/rbac-v1.ts";
import type { Client } from "../client/client.ts";
import { systemClock } from "../environment/clock.ts";
import type { Environment } from "../environment/environment.ts";
import { childLifetime } from "../environment/lifetime.ts";
import { stderrLogger } from "../environment/log.ts";
import { systemRandom } from "../environment/random.ts";
import { DEFAULT_FAILOVER_AFTER_MS, type FleetControllerOptions } from "../fleet/fleet.ts";
import { applyManifests, checkManifests } from "../operations/apply.ts";
import { type Manifest, readManifests } from "../operations/manifests.ts";
import { Informer } from "../reconcile/informer.ts";
import { parseStoreChoice } from "../store/choice.ts";
import { checkMembers, HUB_CONTEXT, type LocalMember, LocalMembers, type MemberSettings } from "./hub-members.ts";
import { hubComponents, hubParts } from "./hub-standard.ts";
import { type LaunchedCluster, launchCluster } from "./launch.ts";
import type { ClusterDescription } from "./open-cluster.ts";
import { Teardown } from "./teardown.ts";

/** A fleet as the command line and the library describe it. `runtime` and `nodes` are those of its members. */
export type HubDescription = ClusterDescription & {
  readonly members?: readonly string[];
  /** In milliseconds. */
  readonly failoverAfter?: number | "off";
  readonly memberForks?: MemberSettings["memberForks"];
};

export type HubSettings = MemberSettings &
  FleetControllerOptions & {
    readonly port: number;
    readonly members: readonly string[];
    readonly manifests?: readonly Manifest[];
    readonly auditLog?: string;
    readonly forkOf?: ClusterDescription["forkOf"];
  };

export type LaunchedFleet = {
  readonly hub: LaunchedCluster;
  readonly members: readonly LocalMember[];
  stop(): Promise<void>;
};

const JOIN_TIMEOUT_MS = 60_000;
const PROXY_ADMIN = "cluster-proxy-admin";

export async function openHub(description: HubDescription): Promise<LaunchedFleet> {
  const { port, bind, auditLog, members = [], clock = systemClock } = description;
  const { failoverAfter = DEFAULT_FAILOVER_AFTER_MS } = description;
  const dataDir = resolve(description.dataDir);
  return launchFleet({
    environment: { clock, random: systemRandom, log: stderrLogger(description.logLevel, description.logFormat) },
    dataDir,
    bind,
    port,
    auditLog,
    members,
    forkOf: description.forkOf,
    memberForks: description.memberForks,
    store: parseStoreChoice(description),
    nodes: { ...description, dataDir, count: description.nodes },
    failoverAfterMs: failoverAfter === "off" ? undefined : failoverAfter,
    manifests: (await Promise.all((description.apply ?? []).map(readManifests))).flat(),
  });
}

/** Starts a hub and its local members, and resolves when they have joined. A start that fails leaves nothing running. */
export function launchFleet(settings: HubSettings): Promise<LaunchedFleet> {
  const { environment, dataDir, failoverAfterMs, manifests = [] } = settings;
  const teardown = new Teardown();
  return teardown.guarding(async () => {
    checkMembers(settings.members, settings);
    const members = new LocalMembers(settings.members, settings);
    teardown.add(() => members.stop());
    const localTransport: FleetControllerOptions["localTransport"] = (cluster, signal) =>
      settings.localTransport?.(cluster, signal) ?? members.transportTo(cluster);
    const hub = await launchCluster({
      ...settings,
      name: HUB_CONTEXT,
      purpose: "hub",
      nodes: { count: 0, runtime: "simulated", dataDir },
      parts: hubParts,
      components: (credentials) => hubComponents(credentials, { failoverAfterMs, localTransport }),
      otherContexts: () => members.list().map(({ name, cluster }) => ({ name, connection: cluster.connection })),
      async check(client) {
        await checkManifests(client, manifests);
        await members.start(client);
      },
      async populate(client) {
        await Promise.all([openProxyToAdministrator(client), members.join(client)]);
        await awaitDescribed(client, settings.members, environment);
        await applyManifests(client, manifests);
      },
    });
    teardown.add(hub.stop);
    return { hub, members: members.list(), stop: () => teardown.run() };
  });
}

/** The proxy acts in a member under the caller's name, and may only take the names that a binding gives it. */
async function openProxyToAdministrator(hub: Client): Promise<void> {
  const metadata = { name: PROXY_ADMIN };
  const how = { fieldManager: "flotilla", force: true };
  const rules = [{ apiGroups: [Clusters.group], resources: ["clusters/proxy"], verbs: ["*"] }];
  const roleRef = { apiGroup: ClusterRoles.group, kind: ClusterRoles.kind, name: PROXY_ADMIN };
  await hub.apply(ClusterRoles, { metadata, rules }, how);
  await hub.apply(ClusterRoleBindings, { metadata, roleRef, subjects: [{ kind: "User", name: "admin" }] }, how);
}

/** Divided replicas stay where they are first put, so nothing should be placed before every member can take its share. */
async function awaitDescribed(client: Client, names: readonly string[], environment: Environment): Promise<void> {
  const lifetime = childLifetime();
  const clusters = new Informer(Clusters, { ...environment, client, signal: lifetime.signal });
  const isPending = (name: string): boolean => {
    const cluster = clusters.get(name);
    return cluster !== undefined && cluster.status?.resourceSummary === undefined;
  };
  try {
    if (await clusters.until(() => clusters.hasSynced && !names.some(isPending), JOIN_TIMEOUT_MS)) return;
    throw new Error(`the hub heard nothing from ${names.filter(isPending).join(", ")}`);
  } finally {
    lifetime.abort();
  }
}
