import { PriorityClasses } from "../../api/types/scheduling-v1.ts";
import type { PartFactory } from "../part.ts";
import { namespaceLifecycle } from "../plugins/namespace-lifecycle.ts";
import { taintNodesByCondition } from "../plugins/taint-nodes.ts";
import { leases } from "./cluster/leases.ts";
import { namespaces } from "./cluster/namespaces.ts";
import { nodes } from "./cluster/nodes.ts";
import { priorityClasses, SYSTEM_PRIORITY_CLASSES } from "./cluster/priority-classes.ts";
import { configMaps } from "./config/config-maps.ts";
import { secrets } from "./config/secrets.ts";
import { coreEvents, newerEvents } from "./events/events.ts";
import { ipAddresses, serviceCidrs } from "./network/address-ranges.ts";
import { apiServiceObjects } from "./services/api-service.ts";
import { endpointSlices } from "./services/endpoint-slices.ts";
import { endpoints } from "./services/endpoints.ts";
import { services } from "./services/services.ts";
import { ensureAll, keepAll, type Standing, standing } from "./standing.ts";

/** The built-in kinds that describe a cluster rather than what runs on it, with their admission plugins. */
export const clusterKindsPart: PartFactory = (server) => {
  // The advertised port is not known until the server listens.
  const essentials = (): Standing[] => [
    ...apiServiceObjects(server),
    ...SYSTEM_PRIORITY_CLASSES.map((priorityClass) => standing(PriorityClasses, priorityClass)),
  ];
  return {
    resources: [
      namespaces,
      nodes,
      configMaps,
      secrets,
      coreEvents,
      services,
      endpoints,
      newerEvents,
      ipAddresses,
      serviceCidrs,
      priorityClasses,
      leases,
      endpointSlices,
    ],
    admission: [namespaceLifecycle, taintNodesByCondition],
    bootstrap: () => ensureAll(essentials(), server),
    run: () => keepAll(essentials(), server),
  };
};
