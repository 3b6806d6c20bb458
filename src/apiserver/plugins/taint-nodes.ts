import { Nodes } from "../../api/types/core-v1.ts";
import type { AdmissionPlugin } from "../admission.ts";

const NOT_READY = { key: "node.kubernetes.io/not-ready", effect: "NoSchedule" };

/** A new node takes no pods until the node lifecycle controller has seen that it is ready. */
export const taintNodesByCondition: AdmissionPlugin = {
  name: "TaintNodesByCondition",
  resources: ["nodes"],
  mutate({ operation, subresource, object }) {
    if (operation !== "CREATE" || subresource !== undefined || !Nodes.is(object)) return undefined;
    const { taints = [] } = object.spec;
    if (taints.some(({ key, effect }) => key === NOT_READY.key && effect === NOT_READY.effect)) return undefined;
    return { ...object, spec: { ...object.spec, taints: [...taints, NOT_READY] } };
  },
};
