import { formatLabels } from "../../../api/labels.ts";
import { dns1035LabelProblems } from "../../../api/names.ts";
import { type Service, type ServicePort, type ServiceSpec, Services } from "../../../api/types/core-v1.ts";
import { own } from "../../../api/values.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { listOr, NONE } from "../cells.ts";
import { cidrWarnings, ipWarnings } from "../network/addresses.ts";
import { balancerAddresses, ingressPointWarnings } from "../network/load-balancer.ts";
import { allocate, release } from "./allocation.ts";
import { defaultService } from "./defaults.ts";
import { validateServiceStatus } from "./external-access.ts";
import { isHeadless, isLoadBalancer, needsClusterIp } from "./needs.ts";
import { TOPOLOGY_HINTS_ANNOTATION, TOPOLOGY_MODE_ANNOTATION, validateService } from "./validation.ts";

function ignoredFieldWarnings(spec: ServiceSpec): string[] {
  const { loadBalancerIP, externalIPs, externalName, sessionAffinity } = spec;
  const headless = isHeadless(spec);
  const cases: [unknown, string][] = [
    [headless && loadBalancerIP, "spec.loadBalancerIP is ignored for headless services"],
    [headless && externalIPs, "spec.externalIPs is ignored for headless services"],
    [headless && sessionAffinity !== "None", "spec.SessionAffinity is ignored for headless services"],
    [!needsClusterIp(spec) && externalIPs, 'spec.externalIPs is ignored when spec.type is "ExternalName"'],
    [needsClusterIp(spec) && externalName, 'spec.externalName is ignored when spec.type is not "ExternalName"'],
  ];
  return cases.filter(([applies]) => applies).map(([, warning]) => warning);
}

function warnings({ metadata, spec }: Service): string[] {
  const { clusterIPs = [], externalIPs = [], loadBalancerIP = "", loadBalancerSourceRanges = [] } = spec;
  const hasOldHints = own(metadata.annotations, TOPOLOGY_HINTS_ANNOTATION) !== undefined;
  return [
    ...(hasOldHints
      ? [`annotation ${TOPOLOGY_HINTS_ANNOTATION} is deprecated, please use ${TOPOLOGY_MODE_ANNOTATION} instead`]
      : []),
    ...clusterIPs.flatMap((ip, index) => ipWarnings(`spec.clusterIPs[${index}]`, ip)),
    ...externalIPs.flatMap((ip, index) => ipWarnings(`spec.externalIPs[${index}]`, ip)),
    ...ipWarnings("spec.loadBalancerIP", loadBalancerIP),
    ...loadBalancerSourceRanges.flatMap((range, index) =>
      cidrWarnings(`spec.loadBalancerSourceRanges[${index}]`, range),
    ),
    ...ignoredFieldWarnings(spec),
  ];
}

function externalAddressesOf(service: Service): string {
  const { externalIPs = [], externalName = "" } = service.spec;
  if (!needsClusterIp(service.spec)) return externalName;
  if (!isLoadBalancer(service.spec)) return listOr(externalIPs, NONE);
  return listOr([...balancerAddresses(service), ...externalIPs], "<pending>");
}

function describePort({ port, nodePort, protocol }: ServicePort): string {
  return nodePort ? `${port}:${nodePort}/${protocol}` : `${port}/${protocol}`;
}

export const services: Resource = defineResource<Service>({
  type: Services,
  nameProblems: dns1035LabelProblems,
  createsOnUpdate: true,
  defaults: defaultService,
  prepare: allocate,
  validate: validateService,
  warnings,
  status: { validate: validateServiceStatus, warnings: ingressPointWarnings },
  deletion: { release, returnsObject: true },
  selectable: { "spec.clusterIP": ({ spec }) => spec.clusterIP ?? "", "spec.type": ({ spec }) => spec.type ?? "" },
  columns: [
    nameColumn,
    { name: "Type", description: "How the Service is exposed.", cell: ({ spec }) => spec.type },
    { name: "Cluster-IP", description: "Its address inside the cluster.", cell: ({ spec }) => spec.clusterIP ?? NONE },
    { name: "External-IP", description: "Its addresses outside the cluster.", cell: externalAddressesOf },
    {
      name: "Port(s)",
      description: "Its ports, each with its node port if it has one.",
      cell: ({ spec }) => listOr(spec.ports?.map(describePort), NONE),
    },
    ageColumn,
    {
      name: "Selector",
      priority: 1,
      description: "The labels of the pods behind it.",
      cell: ({ spec }) => formatLabels(spec.selector) || NONE,
    },
  ],
});
