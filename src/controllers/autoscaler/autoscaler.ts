import { matchesRequirements, parseLabelSelector, type Requirement } from "../../api/labels.ts";
import { formatTime } from "../../api/time.ts";
import type { Scale } from "../../api/types/autoscaling-v1.ts";
import {
  type HorizontalPodAutoscaler,
  type HorizontalPodAutoscalerCondition,
  type HorizontalPodAutoscalerStatus,
  HorizontalPodAutoscalers,
} from "../../api/types/autoscaling-v2.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { Client } from "../../client/client.ts";
import { messageOf } from "../../environment/errors.ts";
import { type Action, event, warning } from "../../reconcile/actions.ts";
import { withCondition } from "../../rules/conditions.ts";
import type { ScaleTargets } from "../workloads/scale-targets.ts";
import { reportStatus } from "../workloads/status.ts";
import { type Memory, toleranceOf, withEntry } from "./behavior.ts";
import { condition, type Decision, decideByMetrics, decideByRange, hold } from "./decide.ts";
import { propose } from "./proposals.ts";
import { Readings } from "./readings.ts";

/** What one round looks at, besides the API. */
export type Round = {
  readonly object: HorizontalPodAutoscaler;
  readonly podsInNamespace: readonly Pod[];
  /** The other autoscalers of the namespace, by name. */
  readonly neighbours: ReadonlyMap<string, Autoscaler>;
  readonly nowMs: number;
};

const ABLE_TO_SCALE = "AbleToScale";
const GOT_SCALE = condition(ABLE_TO_SCALE, true, {
  reason: "SucceededGetScale",
  message: "the HPA controller was able to get the target's current scale",
});

/** One HorizontalPodAutoscaler at work: it reads the scale and the metrics, lets `decide` choose, and remembers. */
export class Autoscaler {
  readonly #client: Client;
  readonly #targets: ScaleTargets;
  #memory: Memory = { recommendations: [], changes: [] };
  #selector: readonly Requirement[] | undefined;

  constructor(client: Client, targets: ScaleTargets) {
    this.#client = client;
    this.#targets = targets;
  }

  selects({ metadata }: Pod): boolean {
    return this.#selector !== undefined && matchesRequirements(this.#selector, metadata.labels);
  }

  /** Rescales the target if that is called for, and returns the Events and the status that say what happened. */
  async run(round: Round): Promise<Action[]> {
    const { object, nowMs } = round;
    let scale: Scale;
    try {
      scale = await this.#targets.read(object.metadata.namespace, object.spec.scaleTargetRef);
    } catch (error) {
      const message = `the HPA controller was unable to get the target's current scale: ${messageOf(error)}`;
      const failure = condition(ABLE_TO_SCALE, false, { reason: "FailedGetScale", message });
      return [warning(object, "FailedGetScale", messageOf(error)), ...report(round, {}, [failure])];
    }

    const current = scale.spec.replicas ?? 0;
    // The count that we find is the first recommendation, so that a restart never brings on a scale-down.
    if (this.#memory.recommendations.length === 0) this.#recommend(current, nowMs);
    const decision = decideByRange(object.spec, current) ?? (await this.#decideByMetrics(round, scale));
    if (decision.recommendation !== undefined) this.#recommend(decision.recommendation, nowMs);

    const warnings = decision.warnings.map(({ reason, message }) => warning(object, reason, message));
    if (decision.replicas !== current) return [...warnings, ...(await this.#rescale(round, scale, decision))];
    return [...warnings, ...report(round, countsOf(scale, decision), [GOT_SCALE, ...decision.conditions])];
  }

  #recommend(replicas: number, nowMs: number): void {
    this.#memory = { ...this.#memory, recommendations: withEntry(this.#memory.recommendations, replicas, nowMs) };
  }

  async #decideByMetrics({ object, podsInNamespace, neighbours, nowMs }: Round, scale: Scale): Promise<Decision> {
    const { metadata, spec } = object;
    const replicas = scale.spec.replicas ?? 0;
    const selector = scale.status?.selector ?? "";
    try {
      if (selector === "") throw new Error("the HPA target's scale is missing a selector");
      this.#selector = parseLabelSelector(selector);
    } catch (error) {
      this.#selector = undefined;
      return hold(replicas, { reason: "InvalidSelector", message: messageOf(error) });
    }
    const pods = podsInNamespace.filter((pod) => this.selects(pod));
    const rivals = [...neighbours].filter(([, other]) => pods.some((pod) => other.selects(pod))).map(([name]) => name);
    if (rivals.length > 0) {
      const message = `pods by selector ${selector} are controlled by multiple HPAs: ${[metadata.name, ...rivals].join(", ")}`;
      return hold(replicas, { reason: "AmbiguousSelector", message });
    }

    const readings = new Readings(this.#client, this.#targets, metadata.namespace ?? "", selector);
    const subject = {
      replicas,
      existingReplicas: scale.status?.replicas ?? 0,
      pods,
      tolerance: toleranceOf(spec),
      nowMs,
    };
    const proposals = await Promise.all((spec.metrics ?? []).map((metric) => propose(metric, readings, subject)));
    return decideByMetrics(spec, replicas, proposals, this.#memory, nowMs);
  }

  async #rescale(round: Round, scale: Scale, decision: Decision): Promise<Action[]> {
    const { object, nowMs } = round;
    const summary = `New size: ${decision.replicas}; reason: ${decision.why}`;
    const counts = countsOf(scale, decision);
    try {
      await this.#targets.write(object.spec.scaleTargetRef, scale, decision.replicas);
    } catch (error) {
      const message = `the HPA controller was unable to update the target scale: ${messageOf(error)}`;
      const failure = condition(ABLE_TO_SCALE, false, { reason: "FailedUpdateScale", message });
      const status = report(round, counts, [GOT_SCALE, ...decision.conditions, failure]);
      return [warning(object, "FailedRescale", `${summary}; error: ${messageOf(error)}`), ...status];
    }
    const change = decision.replicas - (scale.spec.replicas ?? 0);
    this.#memory = { ...this.#memory, changes: withEntry(this.#memory.changes, change, nowMs) };
    const message = `the HPA controller was able to update the target scale to ${decision.replicas}`;
    const success = condition(ABLE_TO_SCALE, true, { reason: "SucceededRescale", message });
    const stamped = { ...counts, lastScaleTime: formatTime(nowMs) };
    const status = report(round, stamped, [GOT_SCALE, ...decision.conditions, success]);
    return [event(object, "SuccessfulRescale", summary), ...status];
  }
}

function countsOf(scale: Scale, { replicas, metrics }: Decision): HorizontalPodAutoscalerStatus {
  return { currentReplicas: scale.spec.replicas, desiredReplicas: replicas, currentMetrics: metrics };
}

/** Of several conditions of one type, the last holds. */
function report(
  { object, nowMs }: Round,
  changes: Partial<HorizontalPodAutoscalerStatus>,
  news: readonly HorizontalPodAutoscalerCondition[],
): Action[] {
  let conditions = object.status?.conditions;
  for (const latest of new Map(news.map((each) => [each.type, each])).values()) {
    conditions = withCondition(conditions, latest, nowMs);
  }
  const observedGeneration = object.metadata.generation;
  const status = { desiredReplicas: 0, ...object.status, ...changes, conditions, observedGeneration };
  return reportStatus(HorizontalPodAutoscalers, object, status);
}
