import { formatLabels } from "../../../api/labels.ts";
import { dnsSubdomainProblems } from "../../../api/names.ts";
import {
  CONFIG_POD_LABEL,
  type ConfigStrategy,
  type DeploymentConfig,
  type DeploymentConfigSpec,
  DeploymentConfigs,
} from "../../../api/types/openshift-apps-v1.ts";
import { nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { specDiffers } from "../pods/equality.ts";
import { withDefaults, withFields } from "../validation/defaulting.ts";
import { invalidIf } from "../validation/fields.ts";
import { countColumn, REPLICA_PATHS } from "../workloads/counts.ts";
import { templateWarnings, withoutDisabledPodFields, withSpec, withTemplateDefaults } from "../workloads/template.ts";
import { deploymentConfigSchema } from "./schema.ts";
import { validateConfigSpec } from "./validation.ts";

/** `NAME-VERSION` is the value of a label, which holds 63 characters. */
const LONGEST_NAME = 57;
const TIMEOUT_SECONDS = 600;
const ACTIVE_DEADLINE_SECONDS = 21_600;
const ROLLING_DEFAULTS = {
  maxSurge: "25%",
  maxUnavailable: "25%",
  timeoutSeconds: TIMEOUT_SECONDS,
  updatePeriodSeconds: 1,
  intervalSeconds: 1,
};

export function deploymentConfigs(): Resource {
  return defineResource<DeploymentConfig>({
    type: DeploymentConfigs,
    schema: deploymentConfigSchema(),
    nameProblems: (name) =>
      name.length > LONGEST_NAME ? [`must be no more than ${LONGEST_NAME} characters`] : dnsSubdomainProblems(name),
    defaults: (config) => withSpec(config, defaultSpec(config.spec)),
    prepare: withoutDisabledPodFields,
    validate: ({ spec }, previous) => validateConfigSpec(spec, previous?.spec),
    warnings: (config, previous) => [...idleFieldWarnings(config), ...templateWarnings(config, previous)],
    isNewGeneration: specDiffers,
    status: {
      validate(config, previous) {
        const version = latestVersionOf(config);
        const hasFallen = version < latestVersionOf(previous);
        return invalidIf(hasFallen, "status.latestVersion", version, "cannot be decremented");
      },
    },
    scale: {
      ...REPLICA_PATHS,
      selector: ({ metadata, spec }) => formatLabels({ ...spec.selector, [CONFIG_POD_LABEL]: metadata.name }),
    },
    columns: [
      nameColumn,
      countColumn("Revision", "The number of the newest rollout.", latestVersionOf),
      countColumn("Desired", "How many pods are wanted.", ({ spec }: DeploymentConfig) => spec.replicas),
      countColumn(
        "Current",
        "How many pods have the newest version.",
        ({ status }: DeploymentConfig) => status?.updatedReplicas,
      ),
      {
        name: "Triggered By",
        description: "What starts a rollout.",
        cell: ({ spec }: DeploymentConfig) => (spec.triggers?.length ? "config" : ""),
      },
    ],
  });
}

function latestVersionOf(config: DeploymentConfig | undefined): number {
  return Number(config?.status?.latestVersion ?? 0);
}

function defaultSpec(spec: DeploymentConfigSpec): DeploymentConfigSpec {
  const selector = spec.template?.metadata?.labels;
  const filled = withDefaults(withTemplateDefaults(spec), { replicas: 1, revisionHistoryLimit: 10, selector });
  // An empty list is a choice: no triggers.
  const triggers = spec.triggers ?? [{ type: "ConfigChange" }];
  return withFields(filled, { triggers, strategy: defaultStrategy(spec.strategy ?? {}) });
}

function defaultStrategy(given: ConfigStrategy): ConfigStrategy {
  const strategy = withDefaults(given, { type: "Rolling", activeDeadlineSeconds: ACTIVE_DEADLINE_SECONDS });
  const { type, rollingParams = {}, recreateParams = {} } = strategy;
  if (type === "Rolling") return withFields(strategy, { rollingParams: withDefaults(rollingParams, ROLLING_DEFAULTS) });
  return withFields(strategy, { recreateParams: withDefaults(recreateParams, { timeoutSeconds: TIMEOUT_SECONDS }) });
}

/** OpenShift runs each rollout in a pod that polls. Here a controller watches, so that pod's settings do nothing. */
function idleFieldWarnings({ spec }: DeploymentConfig): string[] {
  const { resources, labels, annotations, rollingParams } = spec.strategy ?? {};
  const isSet = {
    resources: resources?.limits ?? resources?.requests,
    labels,
    annotations,
    "rollingParams.updatePeriodSeconds": (rollingParams?.updatePeriodSeconds ?? 1) !== 1,
    "rollingParams.intervalSeconds": (rollingParams?.intervalSeconds ?? 1) !== 1,
  };
  return Object.entries(isSet)
    .filter(([, value]) => value)
    .map(([field]) => `spec.strategy.${field}: has no effect, because Flotilla rolls out without a deployer pod`);
}
