/** MutatingWebhookConfiguration and ValidatingWebhookConfiguration. */
import type { ResourceType } from "../../api/resource-type.ts";
import {
  type MatchResources,
  type MutatingWebhookConfiguration,
  MutatingWebhookConfigurations,
  type RuleWithOperations,
  ValidatingWebhookConfigurations,
} from "../../api/types/admissionregistration-v1.ts";
import { deepEqual } from "../../api/values.ts";
import { ageColumn, nameColumn } from "../columns.ts";
import { editEach, editIfSet, withDefaults, withFields } from "../kinds/validation/defaulting.ts";
import type { FieldErrors } from "../kinds/validation/fields.ts";
import { defineResource, type Resource } from "../resource.ts";
import { DEFAULT_TIMEOUT_SECONDS, type Webhook } from "./review.ts";
import { DEFAULT_SERVICE_PORT } from "./service-address.ts";

type Validate = (webhooks: readonly Webhook[] | undefined) => FieldErrors;

export const SELECTION_DEFAULTS: MatchResources = {
  matchPolicy: "Equivalent",
  namespaceSelector: {},
  objectSelector: {},
};

export function ruleWithDefaults(rule: RuleWithOperations): RuleWithOperations {
  return withDefaults(rule, { scope: "*" });
}

function webhookWithDefaults(webhook: Webhook, reinvocationPolicy: string | undefined): Webhook {
  const { rules, clientConfig } = webhook;
  const service = editIfSet(clientConfig.service, (each) => withDefaults(each, { port: DEFAULT_SERVICE_PORT }));
  const inner = { rules: editEach(rules, ruleWithDefaults), clientConfig: withFields(clientConfig, { service }) };
  return withDefaults(withFields(webhook, inner), {
    ...SELECTION_DEFAULTS,
    failurePolicy: "Fail",
    timeoutSeconds: DEFAULT_TIMEOUT_SECONDS,
    reinvocationPolicy,
  });
}

function configurationResource(
  type: ResourceType<MutatingWebhookConfiguration>,
  validate: Validate,
  reinvocationPolicy?: string,
): Resource {
  return defineResource<MutatingWebhookConfiguration>({
    type,
    requiresResourceVersion: true,
    defaults: (configuration) =>
      withFields(configuration, {
        webhooks: editEach(configuration.webhooks, (webhook) => webhookWithDefaults(webhook, reinvocationPolicy)),
      }),
    isNewGeneration: ({ webhooks }, previous) => !deepEqual(webhooks, previous.webhooks),
    validate: ({ webhooks }) => validate(webhooks),
    columns: [
      nameColumn,
      {
        name: "Webhooks",
        type: "integer",
        description: "How many webhooks the configuration holds.",
        cell: ({ webhooks = [] }) => webhooks.length,
      },
      ageColumn,
    ],
  });
}

export function configurationResources(validate: Validate): Resource[] {
  return [
    configurationResource(MutatingWebhookConfigurations, validate, "Never"),
    configurationResource(ValidatingWebhookConfigurations, validate),
  ];
}
