import { forbidden } from "../../api/errors.ts";
import { type Pod, Pods } from "../../api/types/core-v1.ts";
import { type PriorityClass, PriorityClasses } from "../../api/types/scheduling-v1.ts";
import type { AdmissionPlugin } from "../admission.ts";
import type { ServerContext } from "../context.ts";
import { withDefaults, withFields } from "../kinds/validation/defaulting.ts";
import { refusePod } from "./pod-admission.ts";

/** Turns a pod's `priorityClassName` into the number that the scheduler reads, and keeps the default class unique. */
export function priorityPlugin({ reader }: ServerContext): AdmissionPlugin {
  // Two defaults can still come of a race. Then the lower one counts.
  const defaultClass = reader.derived([PriorityClasses], () =>
    reader
      .list(PriorityClasses)
      .filter(({ globalDefault }) => globalDefault)
      .sort((a, b) => a.value - b.value)
      .at(0),
  );

  function classOf(pod: Pod): PriorityClass | undefined {
    const name = pod.spec.priorityClassName;
    if (name === undefined) return defaultClass();
    const named = reader.get(PriorityClasses, { name });
    if (named === undefined) throw refusePod(pod, `no PriorityClass with name ${name} was found`);
    return named;
  }

  return {
    name: "Priority",
    resources: ["pods", "priorityclasses.scheduling.k8s.io"],
    mutate({ object: pod, previous, subresource }) {
      if (subresource !== undefined || !Pods.is(pod)) return undefined;
      if (!Pods.is(previous)) return withPriority(pod, classOf(pod));
      const { priority, preemptionPolicy } = previous.spec;
      return withFields(pod, { spec: withDefaults(pod.spec, { priority, preemptionPolicy }) });
    },
    validate({ object }) {
      if (!PriorityClasses.is(object) || !object.globalDefault) return;
      const existing = defaultClass()?.metadata.name;
      if (existing === undefined || existing === object.metadata.name) return;
      throw forbidden(
        PriorityClasses,
        object.metadata.name,
        `PriorityClass ${existing} is already marked as default. Only one default can exist`,
      );
    },
  };
}

function withPriority(pod: Pod, priorityClass: PriorityClass | undefined): Pod {
  const { value: priority = 0, preemptionPolicy = "PreemptLowerPriority" } = priorityClass ?? {};
  const { spec } = pod;
  if (spec.priority !== undefined && spec.priority !== priority) {
    throw refusePod(
      pod,
      `the integer value of priority (${spec.priority}) must not be provided in pod spec; ` +
        `priority admission controller computed ${priority} from the given PriorityClass name`,
    );
  }
  if (spec.preemptionPolicy !== undefined && spec.preemptionPolicy !== preemptionPolicy) {
    throw refusePod(
      pod,
      `the string value of PreemptionPolicy (${spec.preemptionPolicy}) must not be provided in pod spec; ` +
        `priority admission controller computed ${preemptionPolicy} from the given PriorityClass name`,
    );
  }
  return {
    ...pod,
    spec: withFields(spec, { priority, preemptionPolicy, priorityClassName: priorityClass?.metadata.name }),
  };
}
