import type { Pod, PodSpec, Toleration } from "../../api/types/core-v1.ts";
import { type RuntimeClass, RuntimeClasses } from "../../api/types/node-v1.ts";
import { deepEqual, own } from "../../api/values.ts";
import type { Admission, AdmissionPlugin } from "../admission.ts";
import { sameAmounts } from "../kinds/pods/equality.ts";
import { withFields } from "../kinds/validation/defaulting.ts";
import { newPodOf, refusePod } from "./pod-admission.ts";

/** Charges a pod the overhead of its RuntimeClass, and steers it to the nodes that have that runtime. */
export const runtimeClassPlugin: AdmissionPlugin = {
  name: "RuntimeClass",
  resources: ["pods"],
  mutate(admission) {
    const pod = newPodOf(admission);
    const runtimeClass = pod && runtimeClassOf(pod, admission);
    if (pod === undefined || runtimeClass === undefined) return undefined;
    const overhead = pod.spec.overhead ?? runtimeClass.overhead?.podFixed;
    const placed = withFields(pod.spec, placement(pod, runtimeClass));
    return withFields(pod, { spec: withFields(placed, { overhead }) });
  },
  validate(admission) {
    const pod = newPodOf(admission);
    if (pod === undefined) return;
    const overhead = runtimeClassOf(pod, admission)?.overhead?.podFixed;
    if (sameAmounts({ overhead }, { overhead: pod.spec.overhead })) return;
    const problem = overhead
      ? "Pod's Overhead doesn't match RuntimeClass's defined Overhead"
      : "Pod Overhead set without corresponding RuntimeClass defined Overhead";
    throw refusePod(pod, `pod rejected: ${problem}`);
  },
};

function runtimeClassOf(pod: Pod, { server }: Admission): RuntimeClass | undefined {
  const name = pod.spec.runtimeClassName;
  if (name === undefined) return undefined;
  const runtimeClass = server.reader.get(RuntimeClasses, { name });
  if (runtimeClass === undefined) throw refusePod(pod, `pod rejected: RuntimeClass "${name}" not found`);
  return runtimeClass;
}

function placement(pod: Pod, { scheduling }: RuntimeClass): Partial<PodSpec> {
  if (scheduling === undefined) return {};
  const { nodeSelector, tolerations = [] } = pod.spec;
  for (const [key, value] of Object.entries(scheduling.nodeSelector ?? {})) {
    const wanted = own(nodeSelector, key) ?? value;
    if (wanted === value) continue;
    throw refusePod(
      pod,
      `conflict: runtimeClass.scheduling.nodeSelector[${key}] = ${value}; pod.spec.nodeSelector[${key}] = ${wanted}`,
    );
  }
  return {
    nodeSelector: scheduling.nodeSelector ? { ...nodeSelector, ...scheduling.nodeSelector } : nodeSelector,
    tolerations: withoutRedundant([...tolerations, ...(scheduling.tolerations ?? [])]),
  };
}

/** Drops each toleration that another covers. Of equal ones, the first stays. */
function withoutRedundant(tolerations: readonly Toleration[]): Toleration[] {
  return tolerations.filter(
    (toleration, index) =>
      !tolerations.some((other, otherIndex) =>
        deepEqual(other, toleration) ? otherIndex < index : covers(other, toleration),
      ),
  );
}

function covers(wide: Toleration, narrow: Toleration): boolean {
  const isAnyValue = wide.operator === "Exists";
  const coversKey = wide.key === narrow.key || (wide.key === undefined && isAnyValue);
  const coversValue = isAnyValue || (narrow.operator === "Equal" && narrow.value === wide.value);
  const coversEffect = wide.effect === undefined || wide.effect === narrow.effect;
  const lastsAsLong = (wide.tolerationSeconds ?? Infinity) >= (narrow.tolerationSeconds ?? Infinity);
  return coversKey && coversValue && coversEffect && lastsAsLong;
}
