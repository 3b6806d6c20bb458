import { withMetadata } from "../../api/object.ts";
import {
  type CustomResourceConversion,
  type CustomResourceDefinition,
  CustomResourceDefinitions,
} from "../../api/types/apiextensions-v1.ts";
import { withCondition } from "../../rules/conditions.ts";
import { specChanged } from "../generation.ts";
import { defineResource, type Resource } from "../resource.ts";
import { DEFAULT_SERVICE_PORT } from "../webhooks/service-address.ts";
import type { Checks } from "./checks.ts";
import { storageVersionOf } from "./conversion.ts";

/** Keeps a deleted definition until its objects are gone. */
export const CLEANUP_FINALIZER = "customresourcecleanup.apiextensions.k8s.io";

/** The CustomResourceDefinition kind itself. */
export function definitionResource(checks: () => Checks): Resource {
  return defineResource<CustomResourceDefinition>({
    type: CustomResourceDefinitions,
    defaults,
    prepare: withStoredVersion,
    validate: (definition, previous) => checks().validateDefinition(definition, previous),
    warnings: (definition, previous) => checks().definitionWarnings(definition, previous),
    isNewGeneration: specChanged,
    requiresResourceVersion: true,
    status: { validate: (definition) => checks().validateDefinitionStatus(definition) },
    deletion: { begin: (definition, { server }) => terminating(definition, server.clock.nowMs()) },
  });
}

function defaults(definition: CustomResourceDefinition): CustomResourceDefinition {
  const { spec, status } = definition;
  const { kind, singular, listKind } = spec.names;
  const names = kind
    ? { ...spec.names, singular: singular || kind.toLowerCase(), listKind: listKind || `${kind}List` }
    : spec.names;
  const defaulted = { ...definition, spec: { ...spec, names, conversion: conversionDefaults(spec.conversion) } };
  return status?.storedVersions?.length ? defaulted : withStoredVersion(defaulted);
}

function conversionDefaults(conversion: CustomResourceConversion = { strategy: "None" }): CustomResourceConversion {
  const { webhook } = conversion;
  const service = webhook?.clientConfig?.service;
  if (webhook === undefined || service === undefined || service.port !== undefined) return conversion;
  const clientConfig = { ...webhook.clientConfig, service: { ...service, port: DEFAULT_SERVICE_PORT } };
  return { ...conversion, webhook: { ...webhook, clientConfig } };
}

/** `storedVersions` lists every version in which an object may have been stored. Only a user shortens it. */
function withStoredVersion(definition: CustomResourceDefinition): CustomResourceDefinition {
  const version = storageVersionOf(definition.spec);
  const stored = definition.status?.storedVersions ?? [];
  if (version === undefined || stored.includes(version)) return definition;
  return { ...definition, status: { ...definition.status, storedVersions: [...stored, version] } };
}

function terminating(definition: CustomResourceDefinition, nowMs: number): CustomResourceDefinition {
  const { finalizers = [], generation = 1 } = definition.metadata;
  const pending = {
    type: "Terminating",
    status: "True",
    reason: "InstanceDeletionPending",
    message: "the definition is marked for deletion, and its objects will be deleted first",
  };
  const status = { ...definition.status, conditions: withCondition(definition.status?.conditions, pending, nowMs) };
  // Alone among the kinds, a definition that is marked keeps its generation and has no grace period.
  return withMetadata(
    { ...definition, status },
    {
      finalizers: finalizers.includes(CLEANUP_FINALIZER) ? finalizers : [...finalizers, CLEANUP_FINALIZER],
      generation: generation - 1,
      deletionGracePeriodSeconds: undefined,
    },
  );
}
