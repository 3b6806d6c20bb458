import { matchesSelector } from "../../api/labels.ts";
import type { Node, Pod } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import { isConditionTrue } from "../../rules/conditions.ts";
import {
  allocatableOf,
  FITS,
  fitsHostPorts,
  fitsNodeAffinity,
  fitsTaints,
  hostPortsOf,
  loadOf,
  misfitOfShortage,
  shortagesOf,
  type Verdict,
} from "../../rules/fit.ts";
import { podRequests } from "../../rules/pod-resources.ts";
import { isPodFinished } from "../../rules/pod-status.ts";
import type { View } from "./view.ts";

type Site = { readonly node: Node; readonly pods: Pod[] };

/**
 * An estimate of where replacements could run while the pods that they replace still do. The scheduler has the last
 * word: a replacement that it cannot place makes the drain wait, and costs no pod.
 */
export class Room {
  readonly #sites: readonly Site[];
  readonly #candidates: readonly Site[];

  constructor(view: View, drainedNode: string) {
    this.#sites = view
      .nodes()
      .map((node) => ({ node, pods: view.podsOn(node.metadata.name).filter((pod) => !isPodFinished(pod)) }));
    this.#candidates = this.#sites.filter(
      ({ node }) =>
        node.metadata.name !== drainedNode &&
        !node.spec.unschedulable &&
        isConditionTrue(node.status?.conditions, "Ready"),
    );
  }

  /** Sets aside room for one more such pod, or says why there is none. */
  reserve(pod: Pod): string | undefined {
    const crowded = this.#domainsToAvoid(pod);
    const reasons = new Set<string>();
    for (const site of this.#candidates) {
      const isCrowded = crowded.some(({ key, values }) => values.has(own(site.node.metadata.labels, key) ?? ""));
      const verdict = fits(pod, site);
      if (verdict.fits && !isCrowded) {
        site.pods.push(pod);
        return undefined;
      }
      reasons.add(verdict.fits ? "node(s) didn't match pod anti-affinity rules" : verdict.reason);
    }
    return reasons.size > 0
      ? `no other node has room: ${[...reasons].join(", ")}`
      : "no other node is ready and schedulable";
  }

  /** For each required anti-affinity term, the values of its topology key where a pod that it matches runs. */
  #domainsToAvoid({ metadata, spec }: Pod): { key: string; values: Set<string> }[] {
    const terms = spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
    return terms.map(({ topologyKey, labelSelector, namespaces = [metadata.namespace ?? ""] }) => {
      const repels = (other: Pod): boolean =>
        namespaces.includes(other.metadata.namespace ?? "") && matchesSelector(labelSelector, other.metadata.labels);
      const taken = this.#sites.filter(({ pods }) => pods.some(repels));
      return {
        key: topologyKey,
        values: new Set(taken.flatMap(({ node }) => own(node.metadata.labels, topologyKey) ?? [])),
      };
    });
  }
}

function fits(pod: Pod, { node, pods }: Site): Verdict {
  const portsInUse = pods.flatMap(({ spec }) => hostPortsOf(spec));
  const [shortage] = shortagesOf(podRequests(pod), allocatableOf(node), loadOf(pods));
  const verdicts = [
    fitsTaints(pod.spec, node),
    fitsNodeAffinity(pod.spec, node),
    fitsHostPorts(hostPortsOf(pod.spec), portsInUse),
    shortage ? misfitOfShortage(shortage) : FITS,
  ];
  return verdicts.find((verdict) => !verdict.fits) ?? FITS;
}
