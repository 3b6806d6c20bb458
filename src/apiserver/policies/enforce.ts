/** Puts a request to every bound policy, and denies, warns or records as the bindings say. */
import { ApiError, forbidden } from "../../api/errors.ts";
import { splitApiVersion } from "../../api/resource-type.ts";
import type {
  ValidatingAdmissionPolicy,
  ValidatingAdmissionPolicyBinding,
} from "../../api/types/admissionregistration-v1.ts";
import type { Admission } from "../admission.ts";
import type { Resource } from "../resource.ts";
import { matchedResource } from "../webhooks/matching.ts";
import { viewOf } from "../webhooks/request.ts";
import { evaluatePolicy, type Findings } from "./evaluate.ts";
import { type FoundParams, findParams, resourceOfKind } from "./params.ts";

export type BoundPolicy = {
  readonly policy: ValidatingAdmissionPolicy;
  readonly binding: ValidatingAdmissionPolicyBinding;
};

type Denial = { readonly message: string; readonly reason?: string };

export const CODES_BY_REASON: ReadonlyMap<string, number> = new Map([
  ["Forbidden", 403],
  ["Invalid", 422],
  ["RequestEntityTooLarge", 413],
]);
const FAILURE_ANNOTATION = "validation.policy.admission.k8s.io/validation_failure";

/** Every policy runs, so that a denied request still gets all its warnings. The first denial is the answer. */
export async function enforce(bound: readonly BoundPolicy[], admission: Admission): Promise<void> {
  const denials: Denial[] = [];
  for (const each of bound) {
    const resource = matchedResource(admission, each.policy.spec.matchConstraints ?? {});
    if (resource && matchedResource(admission, each.binding.spec.matchResources ?? {})) {
      denials.push(...(await judge(each, admission, resource)));
    }
  }
  const [first] = denials;
  if (first === undefined) return;
  const { message, reason = "Invalid" } = first;
  const refusal = forbidden(admission.resource.type, admission.name, message);
  const details = { ...refusal.details, causes: [{ message }] };
  throw new ApiError(CODES_BY_REASON.get(reason) ?? 422, reason, refusal.message, details);
}

async function judge(bound: BoundPolicy, admission: Admission, resource: Resource): Promise<Denial[]> {
  const { metadata, spec } = bound.policy;
  const { paramKind, failurePolicy } = spec;
  const { paramRef } = bound.binding.spec;
  const misconfigured = (message: string): Denial[] => (failurePolicy === "Ignore" ? [] : [{ message }]);

  const paramResource = paramKind && resourceOfKind(admission.server, paramKind);
  if (paramKind && paramResource === undefined) {
    const { group, version } = splitApiVersion(paramKind.apiVersion ?? "");
    const problem = `failed to find resource referenced by paramKind: '${group}/${version}, Kind=${paramKind.kind}'`;
    return misconfigured(
      `ValidatingAdmissionPolicy '${metadata.name}' denied request: failed to configure policy: ${problem}`,
    );
  }
  const found: FoundParams =
    paramResource && paramRef ? await findParams(admission, paramResource, paramRef) : { params: [null] };
  if ("problem" in found) return misconfigured(denied(bound, `failed to configure binding: ${found.problem}`));

  const view = await viewOf(admission, resource);
  return found.params.flatMap((param) => act(bound, admission, evaluatePolicy(spec, view, param)));
}

function act(bound: BoundPolicy, admission: Admission, { failures, annotations, annotationError }: Findings): Denial[] {
  const { validationActions = [] } = bound.binding.spec;
  const [policy, binding] = [bound.policy.metadata.name, bound.binding.metadata.name];
  for (const { key, value } of annotations) admission.annotate?.(`${policy}/${key}`, value);
  const denials: Denial[] = [];
  for (const { message, reason, expressionIndex } of failures) {
    if (validationActions.includes("Deny")) denials.push({ message: denied(bound, message), reason });
    if (validationActions.includes("Warn")) admission.warn(`Validation failed for ${describe(bound)}: ${message}`);
    if (validationActions.includes("Audit")) {
      const record = { message, policy, binding, expressionIndex, validationActions };
      admission.annotate?.(FAILURE_ANNOTATION, JSON.stringify([record]));
    }
  }
  return annotationError === undefined ? denials : [...denials, { message: denied(bound, annotationError) }];
}

function describe({ policy, binding }: BoundPolicy): string {
  return `ValidatingAdmissionPolicy '${policy.metadata.name}' with binding '${binding.metadata.name}'`;
}

function denied(bound: BoundPolicy, why: string): string {
  return `${describe(bound)} denied request: ${why}`;
}
