import { Quantity } from "../../api/quantity.ts";
import { type Node, type Pod, Pods, type ResourceQuota } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import { isConditionTrue } from "../../rules/conditions.ts";
import { isInScope } from "../../rules/quota-scopes.ts";
import { usageOf } from "../../rules/quota-usage.ts";
import { Rehearsal } from "../../scheduler/rehearsal.ts";
import type { View } from "./view.ts";

export const CORDON = { key: "node.kubernetes.io/unschedulable", effect: "NoSchedule" };

/**
 * An estimate of where replacements could run while the pods that they replace still do. The cluster has the last
 * word: a replacement that it refuses or cannot place makes the drain wait, and costs no pod.
 */
export class Room {
  readonly #view: View;
  readonly #openNodes: readonly string[];
  readonly #rehearsal: Rehearsal;

  constructor(view: View, drainedNode: string) {
    const isOpen = ({ metadata, spec, status }: Node): boolean =>
      metadata.name !== drainedNode && !spec.unschedulable && isConditionTrue(status?.conditions, "Ready");
    // The closed ones still count as domains for spreading, and their pods as neighbours.
    const nodes = view.nodes().map((node) => (isOpen(node) ? node : cordoned(node)));
    const { namespaces, volumes = [] } = view.background;
    this.#view = view;
    this.#openNodes = nodes.filter(isOpen).map(({ metadata }) => metadata.name);
    this.#rehearsal = new Rehearsal([...nodes, ...view.pods(), ...view.claims(), ...volumes, ...namespaces]);
  }

  /** Sets aside room for one more such pod, or says why there is none. */
  reserve(pod: Pod): string | undefined {
    if (this.#openNodes.length === 0) return "no other node is ready and schedulable";
    const replacement = this.#replacementFor(pod);
    const [overrun] = this.#view.background.quotas.flatMap((quota) => overrunOf(quota, replacement) ?? []);
    if (overrun) return overrun;
    const outcome = this.#rehearsal.place(replacement);
    if (outcome.fits) return undefined;
    const reasons = new Set(this.#openNodes.flatMap((name) => outcome.reasonsByNode.get(name) ?? []));
    return `no other node has room: ${[...reasons].join(", ")}`;
  }

  /** Of its volumes, only a claim that the two would share can tie it to a place. */
  #replacementFor({ apiVersion, kind, metadata, spec }: Pod): Pod {
    const shared = this.#view.background.volumes && spec.volumes?.filter((volume) => volume.persistentVolumeClaim);
    return {
      apiVersion,
      kind,
      metadata: { ...metadata, uid: `replacement-of-${metadata.uid}` },
      spec: { ...spec, nodeName: undefined, volumes: shared },
    };
  }
}

function cordoned(node: Node): Node {
  return { ...node, spec: { ...node.spec, unschedulable: true, taints: [...(node.spec.taints ?? []), CORDON] } };
}

/** Each eviction gives back what its replacement took, so a quota with room for one pod lets them all through in turn. */
function overrunOf(quota: ResourceQuota, pod: Pod): string | undefined {
  if (quota.metadata.namespace !== pod.metadata.namespace || !isInScope(quota, pod)) return undefined;
  const { hard, used } = quota.status ?? {};
  for (const [name, amount] of usageOf(Pods, [pod], 0)) {
    const most = own(hard, name);
    const total = Quantity.parse(own(used, name) ?? "0").add(amount);
    if (most !== undefined && total.compare(Quantity.parse(most)) > 0) {
      return `ResourceQuota ${quota.metadata.name} has too little ${name} left for one more pod`;
    }
  }
  return undefined;
}
