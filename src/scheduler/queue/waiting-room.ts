import { formatLabels } from "../../api/labels.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { Cancel, Clock } from "../../environment/clock.ts";
import type { Refusal } from "../decide.ts";
import type { Obstacle } from "../filters/filter.ts";
import type { ClusterState } from "../state/cluster-state.ts";
import { claimKeysOf } from "../state/node-state.ts";
import { Needs, signatureOf } from "./needs.ts";

/** Pods that were refused for the same reasons. One of them, the scout, tries again on behalf of all. */
type Group = {
  readonly key: string;
  readonly needs: Needs;
  readonly members: Set<string>;
  refusal: Refusal;
  refusedAtMs: number;
  scout?: string;
  cancelWaking?: Cancel;
  cancelRetelling?: Cancel;
};

export type WaitingRoomOptions = {
  readonly clock: Clock;
  readonly state: ClusterState;
  /** The pod with this uid deserves another decision. */
  retry(uid: string): void;
  /** The reason why the pod with this uid waits may have changed. */
  retell(uid: string): void;
};

/** A few groups retry at once. With more, each rests this long per group, which caps futile work at 200 tries a second. */
const GROUPS_WITHOUT_REST = 20;
const REST_PER_GROUP_MS = 5;
const LONGEST_REST_MS = 10_000;
/** A group's members hear of a new reason after this long per member, so one that keeps changing costs 100 writes a second. */
const RETELL_PER_MEMBER_MS = 10;
/** A newcomer takes a refusal this recent as its own, without a decision. */
const FRESH_MS = 1000;

/** Holds the pods that fit nowhere until something changes that could help them. It never polls. */
export class WaitingRoom {
  readonly #options: WaitingRoomOptions;
  readonly #groups = new Map<string, Group>();
  readonly #groupOf = new Map<string, Group>();
  /** Every sleeping group is under `node`, and under each of its other obstacles. */
  readonly #asleep: Readonly<Record<Obstacle, Set<Group>>> = {
    node: new Set(),
    room: new Set(),
    neighbours: new Set(),
    storage: new Set(),
  };

  constructor(options: WaitingRoomOptions) {
    this.#options = options;
  }

  refusalOf(uid: string): Refusal | undefined {
    return this.#groupOf.get(uid)?.refusal;
  }

  /** Admits the pod if one just like it was refused a moment ago, and nothing that could help has happened since. */
  admitByPrecedent(pod: Pod): boolean {
    if (this.#asleep.node.size === 0 || this.#groupOf.has(pod.metadata.uid)) return false;
    const signature = signatureOf(pod);
    const group = this.#groups.get(signature) ?? this.#groups.get(signature + labelSuffixOf(pod));
    if (group === undefined || !this.#asleep.node.has(group)) return false;
    if (this.#options.clock.nowMs() - group.refusedAtMs >= FRESH_MS) return false;
    this.#join(group, pod.metadata.uid);
    return true;
  }

  admit(pod: Pod, refusal: Refusal): void {
    const { clock, state } = this.#options;
    const { uid } = pod.metadata;
    const key = groupKeyOf(pod, refusal);
    if (this.#groupOf.get(uid)?.key !== key) this.dismiss(uid);
    const group = this.#groups.get(key) ?? {
      key,
      needs: new Needs(pod, state.namespaceLabels),
      members: new Set<string>(),
      refusal,
      refusedAtMs: clock.nowMs(),
    };
    this.#groups.set(key, group);
    this.#join(group, uid);
    if (refusal.message !== group.refusal.message) this.#retellLater(group);
    this.#rouse(group);
    group.refusal = refusal;
    group.refusedAtMs = clock.nowMs();
    group.scout = undefined;
    for (const obstacle of ["node", ...refusal.obstacles] as const) this.#asleep[obstacle].add(group);
  }

  /** The pod is placed, changed or gone. If it was a scout, the next in its group takes over. */
  dismiss(uid: string): void {
    const group = this.#groupOf.get(uid);
    if (group === undefined) return;
    this.#groupOf.delete(uid);
    group.members.delete(uid);
    if (group.members.size === 0) this.#disband(group);
    else if (group.scout === uid) this.#sendScout(group);
  }

  /** Anything may have changed, as when a node arrives or is relabelled. */
  wakeAll(): void {
    this.#wake("node", () => true);
  }

  namespacesChanged(): void {
    this.#wake("neighbours", () => true);
  }

  /** Without a key, the change may concern any claim. */
  storageChanged(claimKey?: string): void {
    this.#wake("storage", ({ needs }) => claimKey === undefined || needs.usesClaim(claimKey));
  }

  podArrived(pod: Pod): void {
    this.#wake("neighbours", ({ needs }) => needs.welcomesArrivalOf(pod));
  }

  podLeft(pod: Pod, nodeName: string): void {
    const { state, retry } = this.#options;
    const node = state.node(nodeName);
    if (node === undefined || this.#groups.size === 0) return;
    for (const nominee of state.nominees.podsOn(nodeName)) retry(nominee.metadata.uid);
    this.#wake("room", ({ needs }) => needs.mayUseRoomOn(node));
    this.#wake("neighbours", ({ needs }) => needs.welcomesDepartureOf(pod));
    if (claimKeysOf(pod).length > 0) this.storageChanged();
  }

  close(): void {
    for (const group of this.#groups.values()) this.#disband(group);
    this.#groupOf.clear();
  }

  #join(group: Group, uid: string): void {
    group.members.add(uid);
    this.#groupOf.set(uid, group);
  }

  #wake(obstacle: Obstacle, mayHelp: (group: Group) => boolean): void {
    const { clock } = this.#options;
    const restMs = Math.min((this.#groups.size - GROUPS_WITHOUT_REST) * REST_PER_GROUP_MS, LONGEST_REST_MS);
    for (const group of this.#asleep[obstacle]) {
      if (!mayHelp(group)) continue;
      this.#rouse(group);
      const delayMs = group.refusedAtMs + restMs - clock.nowMs();
      if (delayMs > 0) group.cancelWaking = clock.after(delayMs, () => this.#sendScout(group));
      else this.#sendScout(group);
    }
  }

  #rouse(group: Group): void {
    group.cancelWaking?.();
    group.cancelWaking = undefined;
    for (const sleepers of Object.values(this.#asleep)) sleepers.delete(group);
  }

  #sendScout(group: Group): void {
    [group.scout] = group.members;
    if (group.scout !== undefined) this.#options.retry(group.scout);
  }

  #retellLater(group: Group): void {
    const { clock, retell } = this.#options;
    if (group.members.size === 1) return;
    group.cancelRetelling ??= clock.after(group.members.size * RETELL_PER_MEMBER_MS, () => {
      group.cancelRetelling = undefined;
      for (const uid of group.members) retell(uid);
    });
  }

  #disband(group: Group): void {
    this.#rouse(group);
    group.cancelRetelling?.();
    this.#groups.delete(group.key);
  }
}

/** Labels count only where they had a say, so that the numbered pods of a StatefulSet or a Job can wait together. */
function groupKeyOf(pod: Pod, { nomination, obstacles }: Refusal): string {
  if (nomination) return pod.metadata.uid;
  return signatureOf(pod) + (obstacles.has("neighbours") ? labelSuffixOf(pod) : "");
}

function labelSuffixOf(pod: Pod): string {
  return ` labelled ${formatLabels(pod.metadata.labels)}`;
}
