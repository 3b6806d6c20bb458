/** A revision is a template's content without its replica count, so that scaling is never a change to roll out. */
import type { Cluster } from "../../api/fleet/cluster.ts";
import { TEMPLATE_GENERATION } from "../../api/fleet/names.ts";
import type { OverridePolicy } from "../../api/fleet/policy.ts";
import type { Revision } from "../../api/fleet/rollout.ts";
import type { Work } from "../../api/fleet/work.ts";
import { type KubeObject, withMetadata } from "../../api/object.ts";
import { deepEqual } from "../../api/values.ts";
import { annotationOf, digestOf, memoized, withMarks, withValueAt } from "../fields.ts";
import { NO_CLAIM } from "../marks.ts";
import { matchesAffinity } from "../placement/affinity.ts";
import { selectorMatch } from "../placement/selectors.ts";
import { contentOf } from "../templates/content.ts";
import { isReplicated } from "../templates/workloads.ts";
import { clusterOf, manifestsOf } from "../works/work.ts";

/** On a Work: the revision that its manifest was made from. */
export const WORK_REVISION = "flotilla.dev/template-revision";
/** It repeats the whole manifest, replica count included. */
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
const NAME_LENGTH = 10;

export const revisionOf: (template: KubeObject) => string = memoized((template) => {
  const content = withMarks(withMarks(contentOf(template), NO_CLAIM), { annotations: { [LAST_APPLIED]: undefined } });
  const uncounted = isReplicated(template) ? withValueAt(content, ["spec", "replicas"], undefined) : content;
  return digestOf(uncounted).slice(0, NAME_LENGTH);
});

export function revisionIn(work: Work | undefined): string | undefined {
  return annotationOf(work, WORK_REVISION);
}

/** Those that hold another revision than the template's. */
export function worksBehind(works: readonly Work[], template: KubeObject): Work[] {
  return works.filter((work) => (revisionIn(work) ?? revisionOf(template)) !== revisionOf(template));
}

/** It keeps the generation, so that a copy made from it is the same as one made from the template. */
export function snapshotOf(template: KubeObject): Revision {
  const { generation } = template.metadata;
  return { name: revisionOf(template), manifest: withMetadata(contentOf(template), { generation }) };
}

/** The rules that may have changed this manifest on its way to the cluster. */
function overrideRulesFor(manifest: KubeObject, cluster: Cluster, policies: readonly OverridePolicy[]): unknown[] {
  return policies.flatMap(({ spec }) => {
    const { resourceSelectors = [], overrideRules = [spec] } = spec;
    // An override can change the very labels that it selects by.
    const selectors = resourceSelectors.map((selector) => ({ ...selector, labelSelector: undefined }));
    const isSelected = selectors.length === 0 || selectorMatch(selectors, manifest) > 0;
    return isSelected ? overrideRules.filter(({ targetCluster }) => matchesAffinity(cluster, targetCluster)) : [];
  });
}

/**
 * Recovers a revision that only the Works still have, as when a template and its first RolloutPolicy are applied
 * together. One manifest without overrides serves every cluster. Failing that, each cluster keeps its own.
 */
export function readBack(
  works: readonly Work[],
  clusterNamed: (name: string) => Cluster | undefined,
  overrides: readonly OverridePolicy[],
): Revision[] {
  const own: Revision[] = [];
  for (const work of works) {
    const [copy] = manifestsOf(work);
    const name = revisionIn(work);
    const cluster = clusterNamed(clusterOf(work));
    if (!copy || !name || !cluster) continue;
    const manifest = withMetadata(copy, { generation: Number(annotationOf(copy, TEMPLATE_GENERATION)) || undefined });
    if (overrideRulesFor(copy, cluster, overrides).length === 0) return [{ name, manifest }];
    own.push({ name, cluster: cluster.metadata.name, manifest });
  }
  return own;
}

/** For a cluster that came after a revision was read back: the manifest of one that has the same overrides. */
export function borrowFor(
  cluster: Cluster,
  revisions: readonly Revision[],
  clusterNamed: (name: string) => Cluster | undefined,
  overrides: readonly OverridePolicy[],
): Revision | undefined {
  const { name } = cluster.metadata;
  if (revisions.some((each) => (each.cluster ?? name) === name)) return undefined;
  const lent = revisions.find(({ cluster: ownerName = "", manifest }) => {
    const owner = clusterNamed(ownerName);
    const rules = overrideRulesFor(manifest, cluster, overrides);
    return owner !== undefined && deepEqual(rules, overrideRulesFor(manifest, owner, overrides));
  });
  return lent && { ...lent, cluster: name };
}
