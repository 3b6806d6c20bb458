import { FlowSchemas, PriorityLevelConfigurations } from "../../api/types/flowcontrol-v1.ts";
import { PriorityClasses } from "../../api/types/scheduling-v1.ts";
import type { PartFactory } from "../part.ts";
import { defaultIngressClass } from "../plugins/default-ingress-class.ts";
import { deviceSelectors } from "../plugins/device-selectors.ts";
import { namespaceLifecycle } from "../plugins/namespace-lifecycle.ts";
import { resourceQuota } from "../plugins/resource-quota.ts";
import { storagePlugins } from "../plugins/storage.ts";
import { taintNodesByCondition } from "../plugins/taint-nodes.ts";
import type { Resource } from "../resource.ts";
import { componentStatuses } from "./cluster/component-statuses.ts";
import { leases } from "./cluster/leases.ts";
import { namespaces } from "./cluster/namespaces.ts";
import { nodes } from "./cluster/nodes.ts";
import { priorityClasses, SYSTEM_PRIORITY_CLASSES } from "./cluster/priority-classes.ts";
import { runtimeClasses } from "./cluster/runtime-classes.ts";
import { configMaps } from "./config/config-maps.ts";
import { secrets } from "./config/secrets.ts";
import { deviceClasses, resourceClaims, resourceClaimTemplates } from "./devices/device-claims.ts";
import { resourceSlices } from "./devices/slices.ts";
import { coreEvents, newerEvents } from "./events/events.ts";
import { reportDangling } from "./flow-control/dangling.ts";
import { flowSchemas } from "./flow-control/flow-schemas.ts";
import { priorityLevels } from "./flow-control/priority-levels.ts";
import { AUTO_UPDATE_ANNOTATION, FLOW_SCHEMAS, PRIORITY_LEVELS } from "./flow-control/suggested.ts";
import { limitRanges } from "./limits/limit-ranges.ts";
import { resourceQuotas } from "./limits/resource-quotas.ts";
import { ipAddresses, serviceCidrs } from "./network/address-ranges.ts";
import { ingressClasses, ingresses } from "./network/ingresses.ts";
import { networkPolicies } from "./network/network-policies.ts";
import { apiServiceObjects } from "./services/api-service.ts";
import { endpointSlices } from "./services/endpoint-slices.ts";
import { endpoints } from "./services/endpoints.ts";
import { services } from "./services/services.ts";
import { createMissing, keepAll, type Standing, standing } from "./standing.ts";
import { volumeAttachments } from "./storage/attachments.ts";
import { claims } from "./storage/claims.ts";
import { storageClasses, volumeAttributesClasses } from "./storage/classes.ts";
import { csiDrivers, csiNodes, csiStorageCapacities } from "./storage/csi.ts";
import { volumes } from "./storage/volumes.ts";

const RESOURCES: readonly Resource[] = [
  ...[namespaces, nodes, componentStatuses, configMaps, secrets, limitRanges, resourceQuotas],
  ...[services, endpoints, volumes, claims, coreEvents, newerEvents],
  ...[ingresses, ingressClasses, networkPolicies, ipAddresses, serviceCidrs],
  ...[storageClasses, volumeAttributesClasses, volumeAttachments, csiDrivers, csiNodes, csiStorageCapacities],
  ...[priorityClasses, leases, runtimeClasses, endpointSlices],
  ...[deviceClasses, resourceClaims, resourceClaimTemplates, resourceSlices],
  ...[flowSchemas, priorityLevels],
];

function flowControlObjects(): Standing[] {
  const annotations = { [AUTO_UPDATE_ANNOTATION]: "true" };
  return [
    ...Object.entries(PRIORITY_LEVELS).map(([name, spec]) =>
      standing(PriorityLevelConfigurations, { metadata: { name, annotations }, spec }),
    ),
    ...Object.entries(FLOW_SCHEMAS).map(([name, spec]) =>
      standing(FlowSchemas, { metadata: { name, annotations }, spec }),
    ),
  ];
}

/** The built-in kinds that describe a cluster rather than what runs on it, with their admission plugins. */
export const clusterKindsPart: PartFactory = (server) => {
  // The advertised port is not known until the server listens.
  const essentials = (): Standing[] => [
    ...apiServiceObjects(server),
    ...SYSTEM_PRIORITY_CLASSES.map((priorityClass) => standing(PriorityClasses, priorityClass)),
  ];
  return {
    resources: RESOURCES,
    admission: [
      namespaceLifecycle,
      taintNodesByCondition,
      ...storagePlugins,
      defaultIngressClass,
      deviceSelectors,
      resourceQuota,
    ],
    bootstrap: () => createMissing(essentials(), server),
    async run() {
      await Promise.all([keepAll([...essentials(), ...flowControlObjects()], server), reportDangling(server)]);
    },
  };
};
