/** What the dashboard's server and its page say to each other. Types alone, so that both sides can import it. */

/** Names an object. `cluster` is a member's name, or empty for the cluster that the dashboard talks to. */
export type Ref = {
  readonly cluster: string;
  readonly kind: string;
  /** Empty for a kind without namespaces. */
  readonly namespace: string;
  readonly name: string;
};

/** `id` is `cluster/kind/namespace/name`. A field that points to another row holds such an id. */
type Common = Ref & { readonly id: string; readonly createdMs: number };

export type Resources = { readonly millicores: number; readonly bytes: number; readonly pods: number };

export type ClusterRow = Common & {
  readonly type: "cluster";
  readonly isReady: boolean;
  readonly isCordoned: boolean;
  readonly problem: string | undefined;
  readonly version: string;
  readonly place: string;
  readonly nodes: number;
  readonly readyNodes: number;
  readonly capacity: Resources;
  readonly requested: Resources;
};

export type NodeRow = Common & {
  readonly type: "node";
  readonly isReady: boolean;
  readonly isCordoned: boolean;
  readonly version: string;
  readonly address: string;
  readonly taints: readonly string[];
  readonly capacity: Resources;
};

export type PodState = "ready" | "starting" | "failing" | "leaving" | "done";

export type PodRow = Common & {
  readonly type: "pod";
  readonly state: PodState;
  /** As `kubectl get pods` words it. */
  readonly status: string;
  readonly isFinished: boolean;
  readonly readyContainers: string;
  readonly restarts: number;
  readonly node: string;
  readonly address: string;
  readonly containers: readonly string[];
  readonly images: readonly string[];
  /** In a member, this is the template on the hub. */
  readonly workload: string | undefined;
  readonly revision: string | undefined;
  readonly millicores: number;
  readonly bytes: number;
};

export type WorkloadRow = Common & {
  readonly type: "workload";
  readonly desired: number;
  readonly ready: number;
  readonly isScalable: boolean;
  readonly isPaused: boolean;
  readonly images: readonly string[];
  readonly problem: string | undefined;
};

/** One version of a workload's template, in one cluster. */
export type RevisionRow = Common & {
  readonly type: "revision";
  readonly workload: string;
  readonly number: number;
  readonly images: readonly string[];
};

export type Share = { readonly cluster: string; readonly desired: number; readonly ready: number };

/** Where the hub has put a workload's replicas. */
export type PlacementRow = Common & {
  readonly type: "placement";
  readonly workload: string;
  /** Over all members. Undefined for a kind without a count, such as a DaemonSet. */
  readonly desired: number | undefined;
  readonly shares: readonly Share[];
  readonly problem: string | undefined;
};

export type StageState = "done" | "active" | "approval" | "waiting" | "failed" | "undone";
export type Stage = { readonly name: string; readonly clusters: readonly string[]; readonly state: StageState };

/** A staged rollout of one workload. */
export type StagedRow = Common & {
  readonly type: "staged";
  readonly workload: string;
  /** The stage that is under way, waiting to start, or where the change failed. */
  readonly stage: string;
  /** Why it was paused or rolled back. */
  readonly failure: string | undefined;
  /** These two name the change and the question, so that an answer cannot land on a later one. */
  readonly revision: string;
  readonly halt: number;
  readonly isUnderWay: boolean;
  readonly canBeApproved: boolean;
  readonly stages: readonly Stage[];
  /** The members that the change has not reached. */
  readonly heldBack: readonly string[];
};

export type EventRow = Common & {
  readonly type: "event";
  readonly about: Ref;
  readonly isWarning: boolean;
  readonly reason: string;
  readonly message: string;
  readonly count: number;
  readonly atMs: number;
};

export type Row = ClusterRow | NodeRow | PodRow | WorkloadRow | RevisionRow | PlacementRow | StagedRow | EventRow;

export type SourceState =
  | { readonly type: "loading" | "live" | "gone" }
  | { readonly type: "refused" | "failed" | "partial"; readonly message: string };

/** What has changed in one resource of one cluster. The feed sends a list of these on each line. */
export type Batch = {
  readonly cluster: string;
  readonly resource: string;
  readonly state: SourceState;
  readonly put: readonly Row[];
  readonly drop: readonly string[];
};

export type SignedIn = { readonly key: string };
export type Identity = { readonly user: string; readonly context: string; readonly isHub: boolean };

export type Finding = { readonly text: string; readonly causes?: readonly Finding[] };
export type Explanation = { readonly findings: readonly Finding[] };
export type EventList = { readonly events: readonly EventRow[] };
export type LogRequest = { readonly target: Ref; readonly container: string; readonly previous: boolean };

export type Action = { readonly target: Ref } & (
  | { readonly type: "scale"; readonly replicas: number }
  | { readonly type: "cordon" | "uncordon" }
  | { readonly type: "approve"; readonly revision: string; readonly halt: number }
  | { readonly type: "abort"; readonly revision: string }
  | { readonly type: "undo"; readonly toRevision: number; readonly historyFrom: string }
);

/** The answer to an action, and the body of every refusal. */
export type Message = { readonly message: string };
