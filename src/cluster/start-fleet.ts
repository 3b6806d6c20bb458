import { UserError } from "../environment/errors.ts";
import { type Fault, type Faults, faultEndedBy, faultsOf } from "./library/faults.ts";
import { type ApiHandle, apiHandleOf } from "./library/handle.ts";
import { type CommonOptions, refuseUnknownOptions, resolveOptions } from "./library/options.ts";
import { type ClusterClock, createClock, type Duration, millisecondsOf, publicClock, settle } from "./library/time.ts";
import { Teardown } from "./teardown.ts";

export type FleetOptions<Name extends string = string> = CommonOptions & {
  /** The clusters to start in this process and join to the hub. The default is none. */
  readonly members?: readonly Name[];
  /** How long a member is down before its divided replicas go elsewhere. The default is five minutes. */
  readonly failoverAfter?: Duration | "off";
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
    /** Leaves nothing running. It is safe to call twice. */
    stop(): Promise<void>;
  };

/** Starts a hub and its members in this process, and resolves when they have all joined. */
export function startFleet<const Name extends string = never>(options?: FleetOptions<Name>): Promise<Fleet<Name>>;
export function startFleet(options: FleetOptions = {}): Promise<Fleet> {
  const teardown = new Teardown();
  const stop = (): Promise<void> => teardown.run();
  return teardown.guarding(async () => {
    refuseUnknownOptions(options, ["members", "failoverAfter"]);
    const { members: names = [], failoverAfter: wait } = options;
    if (!Array.isArray(names)) throw new UserError("`members` must be a list of names.");
    if ("from" in options) throw new UserError("A fleet cannot start `from` a snapshot. Prepare it with `apply`.");
    const failoverAfter = wait === undefined || wait === "off" ? wait : millisecondsOf(wait);
    const description = await resolveOptions(options, teardown);
    const clock = createClock(options.clock ?? "real", description.runtime);
    const { openHub } = await import("./hub.ts");
    const fleet = await openHub({ ...description, clock, members: names, failoverAfter });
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

    const members = fleet.members.map(({ name, cluster, failingImages }): [string, FleetMember] => [
      name,
      { ...apiHandleOf(cluster), faults: faultsOf(cluster, failingImages) },
    ]);
    return {
      ...apiHandleOf(fleet.hub),
      members: Object.fromEntries(members),
      clock: publicClock(clock),
      faults: { cutOffMember },
      stop,
      [Symbol.asyncDispose]: stop,
    };
  });
}
