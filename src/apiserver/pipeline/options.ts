import { badRequest, invalidObject } from "../../api/errors.ts";
import { disallowed, type FieldError, invalid, required, unsupported } from "../../api/field-errors.ts";
import type { ApiRequest } from "../../api/request.ts";
import { builtinSchema } from "../../api/schema/builtin.ts";
import { conform } from "../../api/schema/conform.ts";
import type { DeleteOptions } from "../../api/types/meta-v1.ts";
import { isRecord } from "../../api/values.ts";
import { validateFieldManager } from "../kinds/validation/metadata.ts";

const POLICIES = ["Foreground", "Background", "Orphan"];
const VERSION_MATCHES = ["Exact", "NotOlderThan"];
/** Longer grace periods are cut to a century, which keeps the deadline a date that clients can read. */
const LONGEST_GRACE_SECONDS = 100 * 365 * 24 * 3600;

export function refuseOptions(kind: string, errors: readonly FieldError[]): void {
  if (errors.length > 0) throw invalidObject({ group: "meta.k8s.io", kind }, "", errors);
}

export function dryRunErrors(values: readonly string[] = []): FieldError[] {
  return values.every((value) => value === "All") ? [] : [unsupported("dryRun", values, ["All"])];
}

/** The kind by which errors name a verb's options. */
export function optionsKindOf(verb: string): string {
  if (verb === "list" || verb === "watch") return "ListOptions";
  if (verb === "deletecollection") return "DeleteOptions";
  return `${verb.charAt(0).toUpperCase()}${verb.slice(1)}Options`;
}

export function checkWriteOptions({ verb, patchType, options }: ApiRequest): void {
  const errors = [...validateFieldManager("fieldManager", options.fieldManager)];
  if (patchType === "apply" && !options.fieldManager)
    errors.push(required("fieldManager", "is required for apply patch"));
  if (verb === "patch" && patchType !== "apply" && options.force !== undefined) {
    errors.push(disallowed("force", "may not be specified for non-apply patch"));
  }
  if (errors.length > 0) refuseOptions(optionsKindOf(verb), errors);
}

function watchOptionProblems({ options }: ApiRequest): FieldError[] {
  const { resourceVersionMatch: match, sendInitialEvents } = options;
  const field = "resourceVersionMatch";
  const errors: FieldError[] = [];
  if (sendInitialEvents !== undefined && match !== "NotOlderThan") {
    errors.push(disallowed(field, "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan"));
  }
  if (!match) return errors;
  if (sendInitialEvents === undefined) errors.push(disallowed(field, "a watch takes it only with sendInitialEvents"));
  if (match !== "NotOlderThan") errors.push(unsupported(field, match, ["NotOlderThan"]));
  if (options.continue) errors.push(disallowed(field, "may not be given with continue"));
  return errors;
}

function listOptionProblems({ options }: ApiRequest): FieldError[] {
  const { resourceVersion, resourceVersionMatch: match } = options;
  const field = "resourceVersionMatch";
  const errors: FieldError[] = [];
  if (options.sendInitialEvents !== undefined) errors.push(disallowed("sendInitialEvents", "is only for a watch"));
  if (!match) return errors;
  if (!resourceVersion) errors.push(disallowed(field, "may be given only with a resourceVersion"));
  if (options.continue) errors.push(disallowed(field, "may not be given with continue"));
  if (!VERSION_MATCHES.includes(match)) errors.push(unsupported(field, match, [...VERSION_MATCHES, ""]));
  if (match === "Exact" && resourceVersion === "0") errors.push(disallowed(field, 'may not be Exact for version "0"'));
  return errors;
}

export function checkListOptions(request: ApiRequest): void {
  refuseOptions("ListOptions", request.verb === "watch" ? watchOptionProblems(request) : listOptionProblems(request));
}

/** The revision that a request names, or 0 for "any". */
export function revisionIn({ options: { resourceVersion } }: ApiRequest): number {
  if (!resourceVersion) return 0;
  if (!/^\d+$/.test(resourceVersion)) throw badRequest(`invalid resource version: ${JSON.stringify(resourceVersion)}`);
  return Number(resourceVersion);
}

/** True of whatever has been conformed to their schema, in which every field is optional. */
function isDeleteOptions(value: unknown): value is DeleteOptions {
  return isRecord(value);
}

export function deleteOptionsIn({ body = {} }: ApiRequest): DeleteOptions {
  const { value: options } = conform(builtinSchema("v1", "DeleteOptions"), body);
  if (!isDeleteOptions(options) || (options.kind && options.kind !== "DeleteOptions")) {
    throw badRequest("the body of a delete must be DeleteOptions");
  }
  const { propagationPolicy: policy, orphanDependents, gracePeriodSeconds: grace } = options;
  const errors = dryRunErrors(options.dryRun);
  if (policy !== undefined && orphanDependents !== undefined) {
    errors.push(invalid("propagationPolicy", policy, "orphanDependents and deletionPropagation cannot be both set"));
  }
  if (policy !== undefined && !POLICIES.includes(policy))
    errors.push(unsupported("propagationPolicy", policy, POLICIES));
  refuseOptions("DeleteOptions", errors);
  if (grace === undefined) return options;
  return { ...options, gracePeriodSeconds: grace < 0 ? 1 : Math.min(Number(grace), LONGEST_GRACE_SECONDS) };
}
