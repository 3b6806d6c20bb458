import type { CustomResourceDefinition } from "../../api/types/apiextensions-v1.ts";
import { own } from "../../api/values.ts";

export const APPROVAL_ANNOTATION = "api-approved.kubernetes.io";

export type Approval = "ApprovedAnnotation" | "UnapprovedAnnotation" | "MissingAnnotation" | "InvalidAnnotation";

export const APPROVAL_MESSAGES: Readonly<Record<Approval, string>> = {
  ApprovedAnnotation: "the API is approved",
  UnapprovedAnnotation: "the API is not approved",
  MissingAnnotation: `protected groups must have approval annotation "${APPROVAL_ANNOTATION}"`,
  InvalidAnnotation: `protected groups must have approval annotation "${APPROVAL_ANNOTATION}" with either a URL or a reason starting with "unapproved"`,
};

/** A definition in one of the Kubernetes project's own groups must say who approved it. Undefined for other groups. */
export function approvalOf({ metadata, spec }: CustomResourceDefinition): Approval | undefined {
  if (!/(^|\.)(k8s|kubernetes)\.io$/.test(spec.group)) return undefined;
  const annotation = own(metadata.annotations, APPROVAL_ANNOTATION);
  if (!annotation) return "MissingAnnotation";
  if (annotation.startsWith("unapproved")) return "UnapprovedAnnotation";
  return URL.canParse(annotation) && new URL(annotation).host !== "" ? "ApprovedAnnotation" : "InvalidAnnotation";
}
