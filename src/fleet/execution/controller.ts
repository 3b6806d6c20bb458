import { type Cluster, Clusters } from "../../api/fleet/cluster.ts";
import { executionNamespace } from "../../api/fleet/names.ts";
import { type Work, Works } from "../../api/fleet/work.ts";
import { isBeingDeleted, type KubeObject, keyOf, withMetadata } from "../../api/object.ts";
import { deepEqual } from "../../api/values.ts";
import type { Client } from "../../client/client.ts";
import { BoundedMap } from "../../environment/bounded-map.ts";
import type { Clock } from "../../environment/clock.ts";
import { messageOf } from "../../environment/errors.ts";
import { type Action, consult, recheck, update, updateStatus, warning } from "../../reconcile/actions.ts";
import { backoffMs } from "../../reconcile/backoff.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController } from "../../reconcile/controller.ts";
import type { Indexer } from "../../reconcile/indexes.ts";
import { findCondition } from "../../rules/conditions.ts";
import { groupKindOf, withoutFinalizer } from "../fields.ts";
import { isClusterNews, isReady, serves } from "../members/condition.ts";
import { isEdit } from "../templates/content.ts";
import { referenceTo, templateKey } from "../templates/reference.ts";
import { manifestsOf, WORK_FINALIZER } from "../works/work.ts";
import { Copies } from "./copies.ts";
import { type Outcome, workStatusOf } from "./work-status.ts";

type Observed = { readonly work: Work; readonly cluster: Cluster | undefined };

/** The delay after a failure or a repair doubles from the first to the longest, and starts again after a calm spell. */
const FIRST_DELAY_MS = 20;
const LONGEST_DELAY_MS = 10_000;
const CALM_MS = 3 * LONGEST_DELAY_MS;
const TROUBLES_REMEMBERED = 4096;

/** Carries out one member's Works. Each member has its own, so that one that hangs delays no other. */
class Executor {
  readonly #copies: Copies;
  readonly #clock: Clock;
  readonly #troubles = new BoundedMap<string, { readonly count: number; readonly nextMs: number }>(TROUBLES_REMEMBERED);

  constructor(copies: Copies, clock: Clock) {
    this.#copies = copies;
    this.#clock = clock;
  }

  async dispatch(work: Work): Promise<Action[]> {
    const manifests = manifestsOf(work);
    const { suspendDispatching } = work.spec;
    if (!suspendDispatching && manifests.some((manifest) => this.#copies.hasDrifted(manifest))) {
      // Something in the member may undo every repair at once. Backing off keeps that fight from using a whole core.
      const nextMs = this.#troubles.get(keyOf(work))?.nextMs ?? 0;
      if (nextMs > this.#clock.nowMs()) return [recheck(nextMs)];
      this.#noteTrouble(work);
    }
    const outcomes: Outcome[] = [];
    for (const manifest of manifests) {
      outcomes.push(suspendDispatching ? { copy: await this.#copies.find(manifest) } : await this.#apply(manifest));
    }

    const failure = outcomes.find((outcome) => outcome.failure)?.failure;
    const retry = failure === undefined ? [] : [recheck(this.#noteTrouble(work))];
    const status = workStatusOf(work, outcomes, this.#clock.nowMs());
    if (deepEqual(status, work.status)) return retry;
    const warnings = failure === undefined ? [] : [warning(work, "SyncFailed", failure)];
    return [...retry, updateStatus(Works, { ...work, status }), ...warnings];
  }

  async withdraw(work: Work, isLeavingFleet: boolean): Promise<Action[]> {
    for (const manifest of manifestsOf(work)) {
      // A member that leaves keeps its namespaces, since they may hold much that the hub never sent.
      if (isLeavingFleet && groupKindOf(manifest) === "Namespace") continue;
      await this.#copies.remove(manifest, work.spec.preserveResourcesOnDeletion ? "preserve" : "delete");
    }
    return [letGo(work)];
  }

  async #apply(manifest: KubeObject): Promise<Outcome> {
    try {
      return { copy: await this.#copies.apply(manifest) };
    } catch (error) {
      const failure = `Cannot apply ${manifest.kind} ${keyOf(manifest)}: ${messageOf(error)}`;
      return { copy: this.#copies.cached(manifest), failure };
    }
  }

  /** Returns when to try again. */
  #noteTrouble(work: Work): number {
    const nowMs = this.#clock.nowMs();
    const last = this.#troubles.get(keyOf(work));
    const count = last && nowMs - last.nextMs < CALM_MS ? last.count + 1 : 1;
    const nextMs = nowMs + backoffMs(count, FIRST_DELAY_MS, LONGEST_DELAY_MS);
    this.#troubles.set(keyOf(work), { count, nextMs });
    return nextMs;
  }
}

function letGo(work: Work): Action {
  return update(Works, withoutFinalizer(work, WORK_FINALIZER));
}

/** By its namespace and each object that it holds. A copy's own annotations could have been edited. */
const byManifest: Indexer<Work> = (work) =>
  manifestsOf(work).map((manifest) => `${work.metadata.namespace} ${templateKey(referenceTo(manifest))}`);

function hasFailed(work: Work): boolean {
  return findCondition(work.status?.conditions, "Applied")?.status === "False";
}

function plan({ work, cluster }: Observed, executor: Executor): Action[] {
  if (!isBeingDeleted(work)) {
    if (!isReady(cluster)) return [];
    if (work.metadata.finalizers?.includes(WORK_FINALIZER)) return [consult(() => executor.dispatch(work))];
    return [update(Works, withMetadata(work, { finalizers: [...(work.metadata.finalizers ?? []), WORK_FINALIZER] }))];
  }
  const isLeavingFleet = cluster === undefined || isBeingDeleted(cluster);
  if (!work.metadata.finalizers?.includes(WORK_FINALIZER) || !isReady(cluster)) return [];
  return [consult(() => executor.withdraw(work, isLeavingFleet))];
}

/** Keyed by Work. `member` is the hub's client in that member. */
export function executionController(name: string, member: Client): Component {
  const namespace = executionNamespace(name);
  return defineController<Observed>({
    name: "execution",
    workers: 8,
    setUp(on, context) {
      const works = on.related(Works, (current, previous) => {
        const work = current ?? previous;
        return work?.metadata.namespace === namespace && isEdit(current, previous) ? [keyOf(work)] : [];
      });
      const copies = new Copies({ ...context, client: member }, (current, previous) => {
        const copy = current ?? previous;
        if (copy === undefined) return;
        for (const work of works.index(byManifest).get(`${namespace} ${templateKey(referenceTo(copy))}`)) {
          on.enqueue(keyOf(work));
        }
        // The Works that failed may have come before their namespace.
        if (previous !== undefined || copy.kind !== "Namespace") return;
        for (const work of works.inNamespace(namespace).filter(hasFailed)) on.enqueue(keyOf(work));
      });
      const clusters = on.related(Clusters, (current, previous) => {
        if (current?.metadata.name !== name || !isClusterNews(current, previous)) return [];
        copies.forgetKinds((kind) => serves(current, kind) || previous === undefined || !serves(previous, kind));
        return works.inNamespace(namespace).map(keyOf);
      });
      const executor = new Executor(copies, context.clock);
      return {
        observe(key) {
          const work = works.get(key);
          return work && { work, cluster: clusters.get(name) };
        },
        plan: (observed) => plan(observed, executor),
      };
    },
  });
}
