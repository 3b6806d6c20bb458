import { qualifiedName } from "../../api/resource-type.ts";
import { type IngressClass, IngressClasses, Ingresses } from "../../api/types/networking-v1.ts";
import { own } from "../../api/values.ts";
import type { AdmissionPlugin } from "../admission.ts";
import { INGRESS_CLASS_ANNOTATION } from "../kinds/network/ingresses.ts";

const DEFAULT_ANNOTATION = "ingressclass.kubernetes.io/is-default-class";

function newestFirst({ metadata: a }: IngressClass, { metadata: b }: IngressClass): number {
  return (b.creationTimestamp ?? "").localeCompare(a.creationTimestamp ?? "");
}

export const defaultIngressClass: AdmissionPlugin = {
  name: "DefaultIngressClass",
  resources: [qualifiedName(Ingresses)],
  mutate({ operation, object, server }) {
    if (operation !== "CREATE" || !Ingresses.is(object)) return undefined;
    const named = object.spec.ingressClassName ?? own(object.metadata.annotations, INGRESS_CLASS_ANNOTATION);
    if (named !== undefined) return undefined;
    const [chosen] = server.reader
      .list(IngressClasses)
      .filter(({ metadata }) => own(metadata.annotations, DEFAULT_ANNOTATION) === "true")
      .sort(newestFirst);
    return chosen && { ...object, spec: { ...object.spec, ingressClassName: chosen.metadata.name } };
  },
};
