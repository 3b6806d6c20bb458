import { dns1035LabelProblems, dnsSubdomainProblems, pathSegmentProblems } from "../../api/names.ts";
import {
  type APIService,
  type APIServiceCondition,
  type APIServiceSpec,
  APIServices,
} from "../../api/types/apiregistration-v1.ts";
import { findCondition, withCondition } from "../../rules/conditions.ts";
import { ageColumn, nameColumn } from "../columns.ts";
import { editIfSet, withDefaults, withFields } from "../kinds/validation/defaulting.ts";
import {
  each,
  type FieldErrors,
  inRange,
  invalidIf,
  oneOf,
  portNumber,
  present,
  requiredIf,
  wellFormed,
} from "../kinds/validation/fields.ts";
import { defineResource } from "../resource.ts";
import { DEFAULT_SERVICE_PORT } from "../webhooks/service-address.ts";

export const LOCAL_CONDITION: APIServiceCondition = {
  type: "Available",
  status: "True",
  reason: "Local",
  message: "Local APIServices are always available",
};

export function apiServiceName({ group = "", version = "" }: Pick<APIServiceSpec, "group" | "version">): string {
  return `${version}.${group}`;
}

function validateSpec(spec: APIServiceSpec): FieldErrors {
  const { group, version = "" } = spec;
  return [
    ...requiredIf(!group && version !== "v1", "spec.group", "only v1 may have an empty group"),
    ...wellFormed("spec.group", group, dnsSubdomainProblems),
    ...wellFormed("spec.version", version, dns1035LabelProblems),
    ...inRange("spec.groupPriorityMinimum", spec.groupPriorityMinimum, 1, 20_000),
    ...inRange("spec.versionPriority", spec.versionPriority, 1, 1000),
    ...validateBackend(spec),
  ];
}

function validateBackend({ service, caBundle, insecureSkipTLSVerify: skips = false }: APIServiceSpec): FieldErrors {
  const skipsPath = "spec.insecureSkipTLSVerify";
  if (service === undefined) {
    const size = `${Buffer.byteLength(caBundle ?? "", "base64")} bytes`;
    return [
      ...invalidIf(Boolean(caBundle), "spec.caBundle", size, "local APIs may not have a caBundle"),
      ...invalidIf(skips, skipsPath, skips, "local APIs may not have insecureSkipTLSVerify"),
    ];
  }
  return [
    ...present("spec.service.namespace", service.namespace),
    ...present("spec.service.name", service.name),
    ...portNumber("spec.service.port", service.port),
    ...invalidIf(skips && Boolean(caBundle), skipsPath, skips, "may not be true if caBundle is present"),
  ];
}

function availabilityCell({ status }: APIService): string {
  const condition = findCondition(status?.conditions, "Available");
  if (condition === undefined) return "Unknown";
  return condition.status === "True" || !condition.reason
    ? condition.status
    : `${condition.status} (${condition.reason})`;
}

export const apiServices = defineResource<APIService>({
  type: APIServices,
  requiresResourceVersion: true,
  nameProblems: pathSegmentProblems,
  defaults(apiService) {
    const service = editIfSet(apiService.spec.service, (each) => withDefaults(each, { port: DEFAULT_SERVICE_PORT }));
    return withFields(apiService, { spec: withFields(apiService.spec, { service }) });
  },
  prepare(apiService, previous, { server }) {
    if (previous || apiService.spec.service) return apiService;
    return { ...apiService, status: { conditions: withCondition([], LOCAL_CONDITION, server.clock.nowMs()) } };
  },
  validate: ({ metadata: { name }, spec }) => [
    ...invalidIf(
      name !== "" && name !== apiServiceName(spec),
      "metadata.name",
      name,
      `must be \`spec.version+"."+spec.group\`: "${apiServiceName(spec)}"`,
    ),
    ...validateSpec(spec),
  ],
  status: {
    validate: ({ status }) =>
      each("status.conditions", status?.conditions, (path, condition) =>
        oneOf(`${path}.status`, condition.status, ["True", "False", "Unknown"]),
      ),
  },
  columns: [
    nameColumn,
    {
      name: "Service",
      description: "The Service that answers for this group and version.",
      cell: ({ spec: { service } }) => (service ? `${service.namespace}/${service.name}` : "Local"),
    },
    { name: "Available", description: "Whether requests are being answered.", cell: availabilityCell },
    ageColumn,
  ],
});
