import { type Labels, matchesSelector, requirementsOf, type Selector } from "../../api/labels.ts";
import type { Pod, PodAffinityTerm } from "../../api/types/core-v1.ts";
import { LabelIndex } from "./label-index.ts";

/** The pods that an affinity term or a spread constraint is about. */
export type PodQuery = {
  readonly selector: Selector | undefined;
  readonly namespaces: readonly string[];
  readonly namespaceSelector?: Selector;
  readonly skipsTerminating?: boolean;
};

export type NamespaceLabels = (namespace: string) => Labels | undefined;

/** A label that every pod of a query has, with one of these values. Indexes are searched by it. */
export type Anchor = { readonly key: string; readonly values: readonly string[] };

/** Indexes treat a pod's namespace as one more label. No real label has an empty key. */
const NAMESPACE_KEY = "";

export function namespaceOf(pod: Pod): string {
  return pod.metadata.namespace ?? "default";
}

export function indexedLabelsOf(pod: Pod): [key: string, value: string][] {
  return [[NAMESPACE_KEY, namespaceOf(pod)], ...Object.entries(pod.metadata.labels ?? {})];
}

/** A term that names no namespaces means that of its own pod. */
export function queryOfTerm(
  { labelSelector, namespaces = [], namespaceSelector }: PodAffinityTerm,
  owner: Pod,
): PodQuery {
  const isLocal = namespaces.length === 0 && namespaceSelector === undefined;
  return { selector: labelSelector, namespaces: isLocal ? [namespaceOf(owner)] : namespaces, namespaceSelector };
}

export function matchesQuery(query: PodQuery, pod: Pod, labelsOf: NamespaceLabels): boolean {
  if (query.skipsTerminating && pod.metadata.deletionTimestamp !== undefined) return false;
  if (!matchesSelector(query.selector, pod.metadata.labels)) return false;
  const namespace = namespaceOf(pod);
  return query.namespaces.includes(namespace) || matchesSelector(query.namespaceSelector, labelsOf(namespace));
}

/** The anchor of the query under which the index holds least, or undefined if the query has none. */
export function narrowestAnchor<T>(query: PodQuery, index: LabelIndex<T>): Anchor | undefined {
  const anchors: Anchor[] = requirementsOf(query.selector ?? {})
    .filter(({ operator }) => operator === "In")
    .map(({ key, values = [] }) => ({ key, values }));
  if (query.namespaceSelector === undefined) anchors.push({ key: NAMESPACE_KEY, values: query.namespaces });
  const sizeOf = ({ key, values }: Anchor): number =>
    values.reduce((sum, value) => sum + index.get(key, value).size, 0);
  return anchors.sort((a, b) => sizeOf(a) - sizeOf(b))[0];
}

/** Finds the queries that a pod may match without trying them all. */
export class QueryIndex<T> {
  readonly #anchored = new LabelIndex<T>();
  readonly #anchors = new Map<T, Anchor>();
  readonly #unanchored = new Set<T>();

  add(query: PodQuery, item: T): void {
    const anchor = narrowestAnchor(query, this.#anchored);
    if (anchor === undefined) {
      this.#unanchored.add(item);
      return;
    }
    this.#anchors.set(item, anchor);
    for (const value of anchor.values) this.#anchored.add(anchor.key, value, item);
  }

  delete(item: T): void {
    const anchor = this.#anchors.get(item);
    this.#anchors.delete(item);
    this.#unanchored.delete(item);
    if (anchor) for (const value of anchor.values) this.#anchored.delete(anchor.key, value, item);
  }

  candidatesFor(pod: Pod): T[] {
    const found = [...this.#unanchored];
    if (this.#anchors.size === 0) return found;
    for (const [key, value] of indexedLabelsOf(pod))
      for (const item of this.#anchored.get(key, value)) found.push(item);
    return found;
  }
}
