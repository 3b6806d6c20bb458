import { controllerOf, isBeingDeleted, keyOf } from "../../api/object.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import { surgeRecordOf } from "../../rules/drain-surge.ts";
import { isPodFinished, isPodReady } from "../../rules/pod-status.ts";
import { isTolerated } from "../../rules/taints.ts";
import { titleOf } from "../target.ts";
import { CORDON, Room } from "./room.ts";
import { isVersioned, type Owner, type Scalable, type View } from "./view.ts";

/**
 * - `replace`: evicted once a replacement is available.
 * - `interrupt`: evicted although it cannot be replaced first.
 * - `evict`: evicted at no cost, since it serves nobody.
 * - `stay`: it belongs to the node.
 */
export type Step = { readonly pod: Pod; readonly reason: string } & (
  | { readonly action: "replace"; readonly owner: Owner }
  | { readonly action: "interrupt" | "evict" | "stay" }
);

/** One drain of one node. The id is undefined until the node is cordoned. */
export type DrainRef = { readonly node: string; readonly id: string | undefined };

const MIRROR = "kubernetes.io/config.mirror";
const SHARED_ACCESS_MODES = ["ReadWriteMany", "ReadOnlyMany"];
const IRREPLACEABLE_KINDS = new Map([
  ["StatefulSet", "a StatefulSet runs one pod of each name, so the next starts only when this one has gone"],
  ["Job", "it belongs to a Job, so its work is cut short"],
]);

/** Whether the next pod of its kind may well come to the node too. */
export function ignoresCordon(pod: Pod, view: View): boolean {
  return isTolerated(CORDON, pod.spec.tolerations) || Boolean(view.ownerOf(pod)?.object.spec.template?.spec.nodeName);
}

/** What becomes of each of these pods. */
export function planDrain(view: View, drain: DrainRef, pods: readonly Pod[]): Step[] {
  const room = new Room(view, drain.node);
  const byName = (a: Pod, b: Pod): number => keyOf(a).localeCompare(keyOf(b));
  const steps = neediestFirst(pods.toSorted(byName), view, drain.node).map((pod) => stepFor(pod, view, drain, room));
  return steps.sort((a, b) => byName(a.pod, b.pod));
}

/**
 * If room is short, it should go to the workloads that would otherwise have no pod left. So a pod ranks by how many
 * its workload has ready on other nodes, and has before it in the queue.
 */
function neediestFirst(pods: readonly Pod[], view: View, node: string): Pod[] {
  const isReadyElsewhere = (pod: Pod): boolean => pod.spec.nodeName !== node && isPodReady(pod);
  const counts = new Map<string, number>();
  const ranked = pods.map((pod) => {
    const workload = view.ownerOf(pod)?.object;
    if (workload === undefined || !isPodReady(pod)) return { pod, rank: 0 };
    const rank = counts.get(workload.metadata.uid) ?? view.activePodsOf(workload).filter(isReadyElsewhere).length;
    counts.set(workload.metadata.uid, rank + 1);
    return { pod, rank };
  });
  return ranked.sort((a, b) => a.rank - b.rank).map(({ pod }) => pod);
}

function stepFor(pod: Pod, view: View, drain: DrainRef, room: Room): Step {
  const kind = controllerOf(pod)?.kind;
  if (own(pod.metadata.annotations, MIRROR) !== undefined) return { pod, action: "stay", reason: "it is a static pod" };
  if (kind === "DaemonSet") return { pod, action: "stay", reason: "it belongs to a DaemonSet" };
  if (isPodFinished(pod)) return { pod, action: "evict", reason: "it has finished" };
  if (isBeingDeleted(pod)) return { pod, action: "evict", reason: "it is already stopping" };
  if (kind === undefined)
    return { pod, action: "interrupt", reason: "it has no controller, so nothing will make it again" };
  const owner = view.ownerOf(pod);
  if (owner === undefined) {
    const reason = IRREPLACEABLE_KINDS.get(kind) ?? `the size of its ${kind} is for another controller to set`;
    return { pod, action: "interrupt", reason };
  }

  const replace: Step = {
    pod,
    action: "replace",
    owner,
    reason: `${titleOf(owner.object)} gets an extra replica first`,
  };
  // An earlier run has started its replacement, which now holds the room that it needs.
  const earlier = surgeRecordOf(owner.object).surges.find((surge) => surge.drain === drain.id);
  if (earlier?.pods.includes(pod.metadata.name)) return replace;
  if (!isPodReady(pod)) return { pod, action: "evict", reason: "it is not ready" };
  const obstacle = obstacleFor(pod, owner.object, view) ?? room.reserve(pod);
  return obstacle === undefined ? replace : { pod, action: "interrupt", reason: obstacle };
}

/** Why a second copy must not, or would not, run elsewhere. */
function obstacleFor(pod: Pod, workload: Scalable, view: View): string | undefined {
  if (isVersioned(workload) && workload.spec.strategy?.type === "Recreate") {
    return `its ${workload.kind}'s strategy is Recreate, which stops a pod before it starts the next`;
  }
  if (ignoresCordon(pod, view))
    return "its template names the node or tolerates a cordon, so its replacement may land here too";
  const claimNames = (pod.spec.volumes ?? []).flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []);
  const exclusive = claimNames.find((name) => {
    const modes = view.claim(pod.metadata.namespace, name)?.spec.accessModes ?? [];
    return !modes.some((mode) => SHARED_ACCESS_MODES.includes(mode));
  });
  return exclusive && `its claim ${exclusive} can be mounted on one node at a time`;
}
