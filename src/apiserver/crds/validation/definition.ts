import { type FieldError, invalid, required } from "../../../api/field-errors.ts";
import { dns1035LabelProblems, dnsSubdomainProblems } from "../../../api/names.ts";
import type {
  CustomResourceConversion,
  CustomResourceDefinition as Definition,
  CustomResourceDefinitionNames as Names,
} from "../../../api/types/apiextensions-v1.ts";
import { own } from "../../../api/values.ts";
import { isConditionTrue } from "../../../rules/conditions.ts";
import { findStringFormat } from "../../cel/string-formats.ts";
import {
  disallowedIf,
  each,
  type FieldErrors,
  invalidIf,
  present,
  requiredName,
  requiredOneOf,
  unchanged,
  VALID,
  wellFormed,
} from "../../kinds/validation/fields.ts";
import { validateClientConfig } from "../../webhooks/client-config.ts";
import { APPROVAL_ANNOTATION, APPROVAL_MESSAGES, approvalOf } from "../approval.ts";
import { REVIEW_VERSIONS } from "../conversion.ts";
import { schemaOfVersion } from "../schema-node.ts";
import { kindProblems } from "./extensions.ts";
import { placesIn } from "./places.ts";
import { versionErrors } from "./versions.ts";

export function validateDefinition(definition: Definition, previous?: Definition): FieldErrors {
  const { metadata, spec } = definition;
  const { names } = spec;
  const isMisnamed = !previous && metadata.name !== "" && metadata.name !== `${names.plural}.${spec.group}`;
  return [
    ...invalidIf(isMisnamed, "metadata.name", metadata.name, 'must be spec.names.plural+"."+spec.group'),
    ...requiredName("spec.group", spec.group, groupProblems),
    ...requiredOneOf("spec.scope", spec.scope, ["Cluster", "Namespaced"]),
    ...versionErrors(spec.versions ?? [], previous?.spec.versions),
    ...(["plural", "singular", "kind", "listKind"] as const).flatMap((name) =>
      present(`spec.names.${name}`, names[name]),
    ),
    ...nameErrors("spec.names", names),
    ...conversionErrors(spec.conversion),
    ...invalidIf(
      spec.preserveUnknownFields === true,
      "spec.preserveUnknownFields",
      true,
      "cannot set to true, set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead",
    ),
    ...(previous ? changeErrors(definition, previous) : VALID),
    ...storedVersionErrors(definition),
    ...approvalErrors(definition, previous),
  ];
}

export function validateDefinitionStatus({ status }: Definition): FieldErrors {
  return status?.acceptedNames ? nameErrors("status.acceptedNames", status.acceptedNames) : VALID;
}

/** A format that nothing checks is allowed, but its author should know. */
export function definitionWarnings(definition: Definition, previous?: Definition): string[] {
  if (definition.spec === previous?.spec) return [];
  const known = previous ? uncheckedFormats(previous) : [];
  const added = new Set(uncheckedFormats(definition).filter((format) => !known.includes(format)));
  return Array.from(added, (format) => `unrecognized format ${JSON.stringify(format)}`);
}

function uncheckedFormats({ spec }: Definition): string[] {
  return spec.versions
    .flatMap((version) => placesIn(schemaOfVersion(version), ""))
    .flatMap(({ node }) =>
      node.format && node.type === "string" && !findStringFormat(node.format) ? node.format : [],
    );
}

function groupProblems(group: string): string[] {
  const problems = dnsSubdomainProblems(group);
  return problems.length > 0 || group.includes(".") ? problems : ["should be a domain with at least one dot"];
}

function nameErrors(path: string, { plural, singular, kind, listKind, shortNames, categories }: Names): FieldErrors {
  const label = (field: string, text: string | undefined): FieldErrors => wellFormed(field, text, dns1035LabelProblems);
  return [
    ...label(`${path}.plural`, plural || undefined),
    ...label(`${path}.singular`, singular),
    ...wellFormed(`${path}.kind`, kind || undefined, kindProblems),
    ...wellFormed(`${path}.listKind`, listKind, kindProblems),
    ...invalidIf(kind === listKind, `${path}.listKind`, listKind, "kind and listKind may not be the same"),
    ...each(`${path}.shortNames`, shortNames, label),
    ...each(`${path}.categories`, categories, label),
  ];
}

/** The paths are those that Kubernetes reports, which are not quite the fields' own. */
function conversionErrors({ strategy, webhook }: CustomResourceConversion = { strategy: "None" }): FieldErrors {
  const clientPath = "spec.conversion.webhookClientConfig";
  const versionsPath = "spec.conversion.conversionReviewVersions";
  const versions = webhook?.conversionReviewVersions ?? [];
  if (strategy !== "Webhook") {
    const detail = "should not be set when strategy is not set to Webhook";
    return [
      ...requiredOneOf("spec.conversion.strategy", strategy, ["None", "Webhook"]),
      ...disallowedIf(webhook?.clientConfig !== undefined, clientPath, detail),
      ...disallowedIf(versions.length > 0, versionsPath, detail),
    ];
  }
  const isUnspoken = versions.length > 0 && !versions.some((version) => REVIEW_VERSIONS.includes(version));
  return [
    ...(webhook?.clientConfig
      ? validateClientConfig(clientPath, webhook.clientConfig)
      : [required(clientPath, "required when strategy is set to Webhook")]),
    ...present(versionsPath, versions),
    ...each(versionsPath, versions, (path, version, index) =>
      versions.indexOf(version) < index
        ? [invalid(path, version, "duplicate version")]
        : wellFormed(path, version, dns1035LabelProblems),
    ),
    ...invalidIf(isUnspoken, versionsPath, versions, `must include at least one of ${REVIEW_VERSIONS.join(", ")}`),
  ];
}

/** Once objects may have been stored, what they are called and where they are kept is fixed. */
function* changeErrors({ spec }: Definition, previous: Definition): Generator<FieldError> {
  yield* unchanged("spec.group", spec.group, previous.spec.group);
  yield* unchanged("spec.names.plural", spec.names.plural, previous.spec.names.plural);
  if (!isConditionTrue(previous.status?.conditions, "Established")) return;
  yield* unchanged("spec.scope", spec.scope, previous.spec.scope);
  yield* unchanged("spec.names.kind", spec.names.kind, previous.spec.names.kind);
}

function storedVersionErrors({ spec, status }: Definition): FieldErrors {
  const path = "status.storedVersions";
  const stored = status?.storedVersions ?? [];
  const versions = spec.versions ?? [];
  if (stored.length === 0) return [invalid(path, stored, "must have at least one stored version")];
  const isUnlisted = versions.some(({ name, storage }) => storage && !stored.includes(name));
  const advice =
    "must appear in spec.versions until its objects are migrated and it is removed from status.storedVersions";
  return [
    ...invalidIf(isUnlisted, path, stored, "must have the storage version"),
    ...each(path, stored, (field, version) =>
      invalidIf(!versions.some(({ name }) => name === version), field, version, advice),
    ),
  ];
}

function approvalErrors(definition: Definition, previous: Definition | undefined): FieldErrors {
  const approval = approvalOf(definition);
  const path = `metadata.annotations[${APPROVAL_ANNOTATION}]`;
  if (previous && approval === approvalOf(previous)) return VALID;
  if (approval === "MissingAnnotation") return [required(path, APPROVAL_MESSAGES[approval])];
  const annotation = own(definition.metadata.annotations, APPROVAL_ANNOTATION);
  return invalidIf(approval === "InvalidAnnotation", path, annotation, APPROVAL_MESSAGES.InvalidAnnotation);
}
