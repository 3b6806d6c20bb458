import { isBeingDeleted } from "../../api/object.ts";
import { Jobs } from "../../api/types/batch-v1.ts";
import { Pods } from "../../api/types/core-v1.ts";
import type { Client } from "../../client/client.ts";
import { systemClock } from "../../environment/clock.ts";
import { explainPlacement, type LivePlacement } from "../fleet/why.ts";
import { explainDrain, explainFailback, explainStages } from "../fleet/why-changes.ts";
import { isHub } from "../hub.ts";
import type { OperationOptions } from "../options.ts";
import { resolveTarget } from "../target.ts";
import { detailed } from "../wording.ts";
import { conditionsOf, workloadOf } from "../workload.ts";
import { explainGuards } from "./guards.ts";
import { type Explainer, type Finding, Inquiry } from "./inquiry.ts";
import { explainClaim, explainPod } from "./pods.ts";
import { explainCronJob, explainHolds, explainJob, explainRollout } from "./workloads.ts";

export type WhyOptions = Omit<OperationOptions, "onProgress"> & {
  /** `KIND/NAME`, as kubectl takes it. */
  readonly target: string;
};

/** On a hub, a propagated object also has the fields that `planPlacement` returns. */
export type WhyResult = Partial<LivePlacement> & {
  readonly target: string;
  /** Empty if nothing holds it up. The wording is for people, and may change. */
  readonly findings: readonly Finding[];
};

const explainDeletion: Explainer = (object) => {
  const { name, finalizers = [] } = object.metadata;
  if (!isBeingDeleted(object) || finalizers.length === 0) return [];
  return [{ text: `${object.kind} ${name} cannot go until these finalizers are removed: ${finalizers.join(", ")}.` }];
};

/** The conditions that are conventionally True when all is well. */
const GOOD_CONDITIONS = ["Ready", "Available", "Established", "AbleToScale", "ScalingActive", "DisruptionAllowed"];

/** For kinds that no other explainer knows, such as Nodes and custom resources. */
const explainConditions: Explainer = (object) => {
  if (Pods.is(object) || Jobs.is(object) || workloadOf(object)) return [];
  return conditionsOf(object)
    .filter(({ type, status }) => GOOD_CONDITIONS.includes(type) && status !== "True")
    .map(({ type, status, reason, message }) => ({
      text: detailed(`${object.kind} ${object.metadata.name} has the condition ${type}=${status}`, reason, message),
    }));
};

/** Each is asked about the target, and about any object that another explainer leads to. Findings keep this order. */
const EXPLAINERS: readonly Explainer[] = [
  explainHolds,
  explainRollout,
  explainGuards,
  explainStages,
  explainDrain,
  explainFailback,
  explainJob,
  explainCronJob,
  explainPod,
  explainClaim,
  explainConditions,
  explainDeletion,
];

/** Says in plain words what holds an object up. */
export async function why(client: Client, options: WhyOptions): Promise<WhyResult> {
  const { clock = systemClock, signal } = options;
  const { type, ref, title } = await resolveTarget(client, options.target, options.namespace);
  const object = await client.get(type, ref);
  const inquiry = new Inquiry({ client, nowMs: clock.nowMs(), isHub: await isHub(client), explainers: EXPLAINERS });
  const onHub = inquiry.isHub ? await explainPlacement(client, object) : undefined;
  const findings = [...(onHub?.findings ?? []), ...(await inquiry.explain(object))];
  signal?.throwIfAborted();
  if (findings.length > 0 && inquiry.unreadable.size > 0) {
    findings.push({ text: `There may be more: you may not read all ${[...inquiry.unreadable].sort().join(", ")}.` });
  }
  return { target: title, ...onHub?.placement, findings };
}

/** One line for each finding, with its causes indented beneath it. */
export function formatFindings(findings: readonly Finding[], indent = ""): string[] {
  return findings.flatMap(({ text, causes = [] }) => [indent + text, ...formatFindings(causes, `${indent}  `)]);
}
