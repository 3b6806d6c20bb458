import type { Node, Pod } from "../../api/types/core-v1.ts";
import { addTo, LabelIndex } from "./label-index.ts";
import { labelOf, type Resident, type Sign } from "./node-state.ts";
import {
  indexedLabelsOf,
  matchesQuery,
  type NamespaceLabels,
  narrowestAnchor,
  type PodQuery,
  QueryIndex,
} from "./pod-query.ts";

/** A way to group nodes into domains, such as zones. Topologies with the same id group them alike. */
export type Topology = { readonly id: string; domainOf(node: Node): string | undefined };

export function topologyByLabel(key: string): Topology {
  return { id: key, domainOf: (node) => labelOf(node, key) };
}

/** How many pods each domain holds. */
export class DomainCounts {
  readonly #counts = new Map<string, number>();
  /** For each count, how many domains have it. There are few different counts, so the least is quick to find. */
  readonly #frequencies = new Map<number, number>();

  /** How many domains hold at least one pod. */
  get occupied(): number {
    return this.#counts.size;
  }

  in(domain: string | undefined): number {
    return domain === undefined ? 0 : (this.#counts.get(domain) ?? 0);
  }

  /** The lowest count, given how many domains there are, the empty ones included. */
  least(domainCount: number): number {
    if (this.occupied === 0 || this.occupied < domainCount) return 0;
    return Math.min(...this.#frequencies.keys());
  }

  add(domain: string | undefined, sign: Sign): void {
    if (domain === undefined) return;
    const after = addTo(this.#counts, domain, sign);
    const before = after - sign;
    if (before > 0) addTo(this.#frequencies, before, -1);
    if (after > 0) addTo(this.#frequencies, after, 1);
  }
}

/** A pod must match every one of these to be counted. */
export type Queries = readonly [PodQuery, ...PodQuery[]];

type Tally = { readonly queries: Queries; readonly topology: Topology; readonly counts: DomainCounts };

/** Beyond this many, all tallies are dropped between two decisions, and made again as they are asked for. */
const MAX_TALLIES = 8192;
/** Those that count no pod, as of workloads that are gone, are dropped when there are this many more than double. */
const SPARE_TALLIES = 64;

/**
 * Answers "how many pods like this are in each domain?". The first time that a question is asked, the pods are found
 * by label and counted. From then on the answer follows every pod that comes or goes.
 */
export class Census {
  readonly #labelsOf: NamespaceLabels;
  readonly #nodeOf: (resident: Resident) => Node | undefined;
  readonly #residents = new Set<Resident>();
  readonly #residentsByLabel = new LabelIndex<Resident>();
  readonly #tallies = new Map<string, Tally>();
  readonly #talliesByLabel = new QueryIndex<Tally>();
  #talliesAfterTrim = 0;

  constructor(labelsOf: NamespaceLabels, nodeOf: (resident: Resident) => Node | undefined) {
    this.#labelsOf = labelsOf;
    this.#nodeOf = nodeOf;
  }

  countsOf(queries: Queries, topology: Topology): DomainCounts {
    const id = JSON.stringify(queries) + topology.id;
    const known = this.#tallies.get(id);
    if (known) return known.counts;
    const tally = { queries, topology, counts: new DomainCounts() };
    for (const resident of this.#candidatesFor(queries[0])) {
      const node = this.#nodeOf(resident);
      if (node) this.#countIn(tally, resident.pod, node, 1);
    }
    this.#tallies.set(id, tally);
    this.#talliesByLabel.add(queries[0], tally);
    return tally.counts;
  }

  /** Makes a pod known to the tallies of the future. `count` deals with those of the present. */
  register(resident: Resident): void {
    this.#residents.add(resident);
    for (const [key, value] of indexedLabelsOf(resident.pod)) this.#residentsByLabel.add(key, value, resident);
  }

  unregister(resident: Resident): void {
    this.#residents.delete(resident);
    for (const [key, value] of indexedLabelsOf(resident.pod)) this.#residentsByLabel.delete(key, value, resident);
  }

  count(pod: Pod, node: Node, sign: Sign): void {
    for (const tally of this.#talliesByLabel.candidatesFor(pod)) this.#countIn(tally, pod, node, sign);
  }

  /** A namespace's labels have changed, so counts that selected by them are wrong. */
  forgetNamespaceSelections(): void {
    this.#forget(({ queries }) => queries.some((query) => query.namespaceSelector !== undefined));
  }

  trim(): void {
    const isFull = this.#tallies.size > MAX_TALLIES;
    if (!isFull && this.#tallies.size <= 2 * this.#talliesAfterTrim + SPARE_TALLIES) return;
    this.#forget(({ counts }) => isFull || counts.occupied === 0);
    this.#talliesAfterTrim = this.#tallies.size;
  }

  #forget(isUnwanted: (tally: Tally) => boolean): void {
    for (const [id, tally] of this.#tallies) {
      if (!isUnwanted(tally)) continue;
      this.#tallies.delete(id);
      this.#talliesByLabel.delete(tally);
    }
  }

  #countIn({ queries, topology, counts }: Tally, pod: Pod, node: Node, sign: Sign): void {
    if (queries.every((query) => matchesQuery(query, pod, this.#labelsOf))) counts.add(topology.domainOf(node), sign);
  }

  #candidatesFor(query: PodQuery): Iterable<Resident> {
    const anchor = narrowestAnchor(query, this.#residentsByLabel);
    if (anchor === undefined) return this.#residents;
    return [...new Set(anchor.values)].flatMap((value) => [...this.#residentsByLabel.get(anchor.key, value)]);
  }
}
