import { Pods, type Toleration } from "../../api/types/core-v1.ts";
import type { AdmissionPlugin } from "../admission.ts";

const PATIENCE: readonly Toleration[] = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"].map(
  (key) => ({
    key,
    operator: "Exists",
    effect: "NoExecute",
    tolerationSeconds: 300,
  }),
);

/** Gives a pod five minutes on a node that has failed, unless it says how long it wants. */
export const defaultTolerations: AdmissionPlugin = {
  name: "DefaultTolerationSeconds",
  resources: ["pods"],
  mutate({ object: pod, subresource }) {
    if (subresource !== undefined || !Pods.is(pod)) return undefined;
    const { tolerations } = pod.spec;
    const missing = PATIENCE.filter(
      (wanted) =>
        !tolerations?.some(
          ({ key = wanted.key, effect = wanted.effect }) => key === wanted.key && effect === wanted.effect,
        ),
    );
    if (missing.length === 0) return undefined;
    return { ...pod, spec: { ...pod.spec, tolerations: tolerations ? [...tolerations, ...missing] : PATIENCE } };
  },
};
