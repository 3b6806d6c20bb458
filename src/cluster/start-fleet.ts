import { UserError } from "../environment/errors.ts";
import { contentOf } from "../store/snapshot-format.ts";
import { type Fault, type Faults, faultEndedBy, faultsOf } from "./library/faults.ts";
import { type ApiHandle, apiHandleOf } from "./library/handle.ts";
import { type CommonOptions, refuseUnknownOptions, resolveOptions } from "./library/options.ts";
import { capturedIn, checkForkable, type FleetSnapshot, snapshotOf } from "./library/snapshot.ts";
import { type ClusterClock, createClock, type Duration, millisecondsOf, publicClock, settle } from "./library/time.ts";
import { Teardown } from "./teardown.ts";

export type FleetOptions<Name extends string = string> = CommonOptions & {
  /** The clusters to start in this process and join to the hub. The default is none. */
  readonly members?: readonly Name[];
  /** How long a member is down before its divided replicas go elsewhere. The default is five minutes. */
  readonly failoverAfter?: Duration | "off";
  /** Starts as a copy of another fleet, and by default with its members, clock, nodes and `failoverAfter`. */
  readonly from?: FleetSnapshot<Name>;
};

export type FleetMember = ApiHandle & { readonly faults: Faults };

/** Its own `client`, `apply` and the rest are the hub's. */
export type Fleet<Name extends string = string> = ApiHandle &
  AsyncDisposable & {
    readonly members: Readonly<Record<Name, FleetMember>>;
    /** Shared by the hub and its members. */
    readonly clock: ClusterClock;
    readonly faults: {
      /** The hub cannot reach the member, which carries on by itself. The cluster proxy still gets through. */
      cutOffMember(name: Name): Promise<Fault>;
    };
    snapshot(): Promise<FleetSnapshot<Name>>;
    /** Leaves nothing running. It is safe to call twice. */
    stop(): Promise<void>;
  };

/** Starts a hub and its members in this process, and resolves when they have all joined. */
export function startFleet<const Name extends string = never>(options?: FleetOptions<Name>): Promise<Fleet<Name>>;
export function startFleet(options: FleetOptions = {}): Promise<Fleet> {
  const teardown = new Teardown();
  const stop = (): Promise<void> => teardown.run();
  return teardown.guarding(async () => {
    refuseUnknownOptions(options, ["members", "failoverAfter", "from"]);
    const origin = options.from && capturedIn(options.from, "fleet");
    const { members: names = options.from?.members ?? [], failoverAfter: wait = origin?.fleet?.failoverAfter } =
      options;
    const { nodes = origin?.nodes, clock: clockKind = origin?.clock ?? "real" } = options;
    if (!Array.isArray(names)) throw new UserError("`members` must be a list of names.");
    const failoverAfter = wait === undefined || wait === "off" ? wait : millisecondsOf(wait);
    const description = await resolveOptions({ ...options, nodes }, teardown);
    if (origin) checkForkable(description);
    const clock = createClock(clockKind, description.runtime, origin?.nowMs);
    const { openHub } = await import("./hub.ts");
    const forks = { forkOf: origin?.content, memberForks: origin?.fleet?.members };
    const fleet = await openHub({ ...description, ...forks, clock, members: names, failoverAfter });
    teardown.add(fleet.stop);
    await settle(clock);

    async function cutOffMember(name: string): Promise<Fault> {
      const member = fleet.members.find((each) => each.name === name);
      if (member === undefined) throw new UserError(`There is no member "${name}". There are: ${names.join(", ")}.`);
      const mend = member.link.cut();
      await settle(clock);
      return faultEndedBy(async () => {
        mend();
        await settle(clock);
      });
    }

    async function snapshot(): Promise<FleetSnapshot> {
      await settle(clock);
      const members = new Map(fleet.members.map(({ name, cluster }) => [name, contentOf(cluster.store.cache)]));
      const content = contentOf(fleet.hub.store.cache);
      const captured = { content, nowMs: clock.nowMs(), nodes: description.nodes, clock: clockKind };
      return Object.assign(snapshotOf({ ...captured, fleet: { members, failoverAfter } }), { members: [...names] });
    }

    const members = fleet.members.map(({ name, cluster, failingImages }): [string, FleetMember] => [
      name,
      { ...apiHandleOf(cluster), faults: faultsOf(cluster, failingImages) },
    ]);
    return {
      ...apiHandleOf(fleet.hub),
      members: Object.fromEntries(members),
      clock: publicClock(clock),
      faults: { cutOffMember },
      snapshot,
      stop,
      [Symbol.asyncDispose]: stop,
    };
  });
}
