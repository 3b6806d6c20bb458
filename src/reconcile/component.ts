import type { PolicyRule } from "../api/types/rbac-v1.ts";
import type { Client } from "../client/client.ts";
import type { Environment } from "../environment/environment.ts";
import type { EventRecorder } from "./events.ts";
import type { Informers } from "./informers.ts";

export type ComponentContext = Environment & {
  /** Acts as the component's own identity. */
  readonly client: Client;
  readonly informers: Informers;
  readonly events: EventRecorder;
  readonly signal: AbortSignal;
};

/** A controller, the scheduler, or anything else that works through the API for as long as a cluster runs. */
export type Component = {
  /**
   * Such as `replicaset-controller`. It names the source of its Events, and the ServiceAccount in kube-system
   * that it acts as, so Kubernetes' standard `system:controller:` role of that name applies.
   */
  readonly name: string;
  /** A user to act as instead of that ServiceAccount, such as `system:kube-scheduler`. */
  readonly user?: string;
  /** The field manager of its writes. The default is `kube-controller-manager`. */
  readonly fieldManager?: string;
  /** What it needs beyond the standard role. */
  readonly rules?: readonly PolicyRule[];
  /** Resolves after the signal has aborted and the work in hand is over. */
  run(context: ComponentContext): Promise<void>;
};
