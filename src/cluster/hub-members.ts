/** The member clusters that run in a hub's own process. */
import { join } from "node:path";
import { type Cluster, Clusters } from "../api/fleet/cluster.ts";
import { CLUSTER_NAMESPACE } from "../api/fleet/names.ts";
import { dnsLabelProblems } from "../api/names.ts";
import { isBeingDeleted } from "../api/object.ts";
import { Namespaces } from "../api/types/core-v1.ts";
import { serviceAccountUser } from "../apiserver/identity.ts";
import type { Client } from "../client/client.ts";
import type { Transport } from "../client/transport.ts";
import { UserError } from "../environment/errors.ts";
import { onAbort } from "../environment/lifetime.ts";
import { MEMBER_FIELD_MANAGER } from "../fleet/members/members.ts";
import { joinCluster } from "../operations/fleet/join.ts";
import type { StoreChoice } from "../store/choice.ts";
import type { SnapshotContent } from "../store/snapshot-format.ts";
import { MemberLink } from "./hub-link.ts";
import { type LaunchedCluster, type LaunchSettings, launchCluster } from "./launch.ts";
import { standardComponents, standardParts } from "./standard.ts";

export type LocalMember = {
  readonly name: string;
  readonly cluster: LaunchedCluster;
  readonly link: MemberLink;
  /** The images that its simulated nodes cannot pull. */
  readonly failingImages: Set<string> | undefined;
};

/** What members take over from their hub's settings. */
export type MemberSettings = Pick<
  LaunchSettings,
  "environment" | "dataDir" | "bind" | "store" | "nodes" | "freezeObjects"
> & {
  /** By name, the state that a member starts from, in place of opening a store. */
  readonly memberForks?: ReadonlyMap<string, SnapshotContent>;
};

export const HUB_CONTEXT = "hub";
const LONGEST_NAME = 48;
const STARTED_AT_ONCE = 8;

/** Throws a UserError, before anything is stored, if these members cannot run here. */
export function checkMembers(names: readonly string[], { nodes }: MemberSettings): void {
  for (const [index, name] of names.entries()) {
    if (dnsLabelProblems(name).length > 0 || name.length > LONGEST_NAME) {
      throw new UserError(
        `"${name}" cannot name a member. Use up to ${LONGEST_NAME} lower-case letters, digits and hyphens.`,
      );
    }
    if (name === HUB_CONTEXT) throw new UserError(`"${name}" names the hub's own context. Choose another name.`);
    if (names.indexOf(name) !== index) throw new UserError(`The member "${name}" is named twice.`);
  }
  if (names.length > 0 && nodes.runtime === "containerd") {
    throw new UserError(
      "Members in the hub's process cannot use containerd: only one such node fits a network namespace. " +
        "Pass --runtime process or --runtime simulated, or run `flotilla up` on other machines and `flotilla join` them.",
    );
  }
}

/** Runs a step for every item, a few at a time. After a failure it starts no more, and waits for those under way. */
async function inBatches<T>(items: readonly T[], step: (item: T) => Promise<unknown>): Promise<void> {
  for (let first = 0; first < items.length; first += STARTED_AT_ONCE) {
    const results = await Promise.allSettled(items.slice(first, first + STARTED_AT_ONCE).map(step));
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }
}

function storeOf(name: string, hubStore: StoreChoice): StoreChoice {
  return hubStore.type === "etcd" ? { ...hubStore, prefix: `${hubStore.prefix}.${name}` } : hubStore;
}

export class LocalMembers {
  readonly #names: readonly string[];
  readonly #settings: MemberSettings;
  readonly #running = new Map<string, LocalMember>();
  /** Those that were being removed from the fleet when the last run ended. */
  readonly #leaving = new Set<string>();

  constructor(names: readonly string[], settings: MemberSettings) {
    this.#names = names;
    this.#settings = settings;
  }

  /** In the order in which they were named. */
  list(): LocalMember[] {
    return this.#names.flatMap((name) => this.#running.get(name) ?? []);
  }

  /** Ports differ from one run to the next, so the hub is told of them before its controllers start. */
  async start(hub: Client): Promise<void> {
    await inBatches(this.#names, async (name) => {
      const { cluster } = await this.#launch(name);
      const entry = await hub.find(Clusters, { name });
      const { metadata } = await cluster.client.get(Namespaces, { name: "kube-system" });
      if (entry?.spec.id !== metadata.uid) return;
      const body = { spec: { apiEndpoint: cluster.connection.server } };
      await hub.patch(Clusters, { name }, { type: "merge", body });
      // Its departure is allowed to finish. The next start joins it again.
      if (isBeingDeleted(entry)) this.#leaving.add(name);
    });
  }

  async join(hub: Client): Promise<void> {
    const joining = this.list().filter(({ name }) => !this.#leaving.has(name));
    await inBatches(joining, ({ name, cluster: { client, connection, clock } }) =>
      joinCluster(hub, client, { name, clock, apiEndpoint: connection.server, caBundle: connection.caCertificate }),
    );
  }

  /** Calls straight into the member, as the account that joining made there, if the Cluster's address is its own. */
  transportTo({ metadata: { name }, spec }: Cluster): Transport | undefined {
    const member = this.#running.get(name);
    if (member === undefined || member.cluster.connection.server !== spec.apiEndpoint) return undefined;
    const account = serviceAccountUser(CLUSTER_NAMESPACE, `karmada-${name}`);
    return member.link.carrying(member.cluster.server.transportFor(account, MEMBER_FIELD_MANAGER));
  }

  async stop(): Promise<void> {
    const results = await Promise.allSettled(this.list().map(({ cluster }) => cluster.stop()));
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }

  async #launch(name: string): Promise<LocalMember> {
    const { environment, nodes, store, bind, freezeObjects } = this.#settings;
    const dataDir = join(this.#settings.dataDir, "members", name);
    const failingImages = nodes.runtime === "simulated" ? new Set<string>() : undefined;
    const cluster = await launchCluster({
      name,
      environment: { ...environment, log: environment.log.child({ member: name }) },
      dataDir,
      bind,
      port: 0,
      store: storeOf(name, store),
      nodes: { ...nodes, dataDir, failingImages, ordinal: this.#names.indexOf(name) },
      forkOf: this.#settings.memberForks?.get(name),
      freezeObjects,
      parts: standardParts,
      components: (credentials) => standardComponents(credentials),
    });
    const member = { name, cluster, failingImages, link: new MemberLink() };
    this.#running.set(name, member);
    // A member that has stopped must look like one: its server would still answer calls from this process.
    onAbort(cluster.signal, () => member.link.cut());
    return member;
  }
}
