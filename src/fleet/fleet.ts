import type { Component } from "../reconcile/component.ts";
import { Stalls } from "../reconcile/stalls.ts";
import { drainController } from "./draining.ts";
import { failbackController } from "./failback.ts";
import { lifecycleController } from "./members/lifecycle.ts";
import { Members, type MembersOptions } from "./members/members.ts";
import { rolloutController } from "./rollouts/controller.ts";
import { placementController } from "./scheduling/controller.ts";
import { rebalancerController } from "./scheduling/rebalancer.ts";
import { templateStatusController } from "./status/controller.ts";
import { claimController } from "./templates/claim-controller.ts";
import { Templates } from "./templates/templates.ts";
import { workController } from "./works/controller.ts";
import { impersonationController } from "./works/impersonation.ts";
import { namespaceSharing } from "./works/namespaces.ts";

export type FleetControllerOptions = Pick<MembersOptions, "localTransport"> & {
  /** How long a member is down before its divided replicas go elsewhere. Undefined means never. */
  readonly failoverAfterMs: number | undefined;
};

export const DEFAULT_FAILOVER_AFTER_MS = 300_000;

/**
 * All that makes a cluster a hub. A template flows through its loops in this order:
 * claims → placement → rollouts → works → each member's execution, and its status flows back through placement → template-status.
 */
export function fleetController({ localTransport, failoverAfterMs }: FleetControllerOptions): Component {
  return {
    name: "fleet-controller",
    fieldManager: "flotilla-hub",
    // A template can be of any kind, and marking a role counts as granting it.
    rules: [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }],
    async run(context) {
      const { clock, signal } = context;
      const startedMs = clock.nowMs();
      const stalls = new Stalls(clock, signal, () => true);
      const watchingSinceMs = (): number => Math.max(startedMs, stalls.resumedAtMs());
      const templates = new Templates(context);
      const members = new Members(context, { localTransport, watchingSinceMs });
      const loops = [
        claimController(templates),
        placementController({ members, failoverAfterMs, watchingSinceMs }),
        rolloutController({ templates, members, watchingSinceMs }),
        workController(templates),
        templateStatusController(templates),
        rebalancerController,
        failbackController(watchingSinceMs),
        drainController,
        namespaceSharing,
        impersonationController,
        lifecycleController,
      ];
      const running = loops.map((loop) => loop.run({ ...context, log: context.log.child({ loop: loop.name }) }));
      await Promise.all([...running, templates.run(), members.run()]);
    },
  };
}
