import { invalid, required } from "../../api/field-errors.ts";
import { dns1035LabelProblems, dnsSubdomainProblems } from "../../api/names.ts";
import {
  duplicates,
  each,
  type FieldErrors,
  inRange,
  invalidIf,
  oneOf,
  requiredName,
  requiredOneOf,
  wellFormed,
} from "../kinds/validation/fields.ts";
import { validateClientConfig } from "./client-config.ts";
import { FAILURE_POLICIES, validateMatchConditions, validateRule, validateSelection } from "./criteria-validation.ts";
import { CONDITION_DECLARATIONS } from "./expressions.ts";
import { REVIEW_VERSIONS, type Webhook } from "./review.ts";

const MAX_TIMEOUT_SECONDS = 30;

export function validateWebhooks(webhooks: readonly Webhook[] | undefined): FieldErrors {
  return [
    ...each("webhooks", webhooks, validateWebhook),
    ...duplicates("webhooks", webhooks, ({ name }) => name || undefined, ".name"),
  ];
}

function validateWebhook(path: string, webhook: Webhook): FieldErrors {
  return [
    ...requiredName(`${path}.name`, webhook.name, webhookNameProblems),
    ...each(`${path}.rules`, webhook.rules, validateRule),
    ...oneOf(`${path}.failurePolicy`, webhook.failurePolicy, FAILURE_POLICIES),
    ...requiredOneOf(`${path}.sideEffects`, webhook.sideEffects, ["None", "NoneOnDryRun"]),
    ...inRange(`${path}.timeoutSeconds`, webhook.timeoutSeconds, 1, MAX_TIMEOUT_SECONDS),
    ...validateSelection(path, webhook),
    ...oneOf(`${path}.reinvocationPolicy`, webhook.reinvocationPolicy, ["IfNeeded", "Never"]),
    ...validateClientConfig(`${path}.clientConfig`, webhook.clientConfig),
    ...validateMatchConditions(`${path}.matchConditions`, webhook.matchConditions, CONDITION_DECLARATIONS),
    ...validateReviewVersions(`${path}.admissionReviewVersions`, webhook.admissionReviewVersions),
  ];
}

function webhookNameProblems(name: string): string[] {
  const problems = dnsSubdomainProblems(name);
  if (problems.length > 0) return [problems.join(",")];
  return name.split(".").length < 3 ? ["should be a domain with at least three segments separated by dots"] : [];
}

function validateReviewVersions(path: string, versions: readonly string[] | undefined): FieldErrors {
  const known = REVIEW_VERSIONS.join(", ");
  if (!versions?.length) return [required(path, `must specify one of ${known}`)];
  const hasKnown = versions.some((version) => REVIEW_VERSIONS.includes(version));
  return [
    ...each(path, versions, (at, version, index) =>
      versions.indexOf(version) < index
        ? [invalid(at, version, "duplicate version")]
        : wellFormed(at, version, dns1035LabelProblems),
    ),
    ...invalidIf(!hasKnown, path, versions, `must include at least one of ${known}`),
  ];
}
