import { stringifyJson } from "../../api/json.ts";
import { type HorizontalPodAutoscaler, HorizontalPodAutoscalers } from "../../api/types/autoscaling-v2.ts";
import { deepEqual, own } from "../../api/values.ts";
import type { Client } from "../../client/client.ts";
import { DRAIN_LIMITS, recordIn } from "../../rules/guards.ts";
import { annotated } from "./run.ts";
import type { Scalable } from "./view.ts";

/** Keeps the workload's autoscalers from going below `floor`, which would take the replacements away. 0 lets them go. */
export async function holdAutoscalers(client: Client, { kind, metadata }: Scalable, floor: number): Promise<void> {
  const { items } = await client.list(HorizontalPodAutoscalers, { namespace: metadata.namespace });
  const attached = items.filter(
    ({ spec: { scaleTargetRef } }) => scaleTargetRef.kind === kind && scaleTargetRef.name === metadata.name,
  );
  for (const autoscaler of attached) {
    await client.modify(HorizontalPodAutoscalers, autoscaler.metadata, (current) => withFloor(current, floor));
  }
}

function withFloor(autoscaler: HorizontalPodAutoscaler, floor: number): HorizontalPodAutoscaler {
  const record = recordIn(autoscaler, DRAIN_LIMITS);
  // A limit that is no longer what a drain made it has been set by its user since, and stands.
  const usersOwn = (now: number, before: unknown): number =>
    typeof before === "number" && now === Math.max(before, Number(record.floor)) ? before : now;
  const min = usersOwn(autoscaler.spec.minReplicas ?? 1, record.min);
  const max = usersOwn(autoscaler.spec.maxReplicas, record.max);

  const spec = { ...autoscaler.spec, minReplicas: Math.max(min, floor), maxReplicas: Math.max(max, min, floor) };
  const note = floor > min ? stringifyJson({ min, max, floor }) : undefined;
  const isSame = deepEqual(spec, autoscaler.spec) && note === own(autoscaler.metadata.annotations, DRAIN_LIMITS);
  return isSame ? autoscaler : annotated({ ...autoscaler, spec }, DRAIN_LIMITS, note);
}
