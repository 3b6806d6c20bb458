/** What a hub is made of: an API server that stores templates as they were written, and no controller that runs them. */
import { fleetPart } from "../apiserver/kinds/fleet/part.ts";
import type { PartFactory } from "../apiserver/part.ts";
import { eventExpiry } from "../controllers/events/controller.ts";
import { garbageCollector } from "../controllers/garbage/controller.ts";
import { timeToLiveController } from "../controllers/job/time-to-live.ts";
import { namespaceController } from "../controllers/namespaces/controller.ts";
import { securityControllers } from "../controllers/security.ts";
import { serviceCidrController } from "../controllers/service-cidrs/controller.ts";
import { type FleetControllerOptions, fleetController } from "../fleet/fleet.ts";
import type { Credentials } from "../pki/credentials.ts";
import type { Component } from "../reconcile/component.ts";
import { standardParts } from "./standard.ts";

/** These fit an object to the cluster that runs it, so each member applies its own. */
const LEFT_TO_MEMBERS = [
  "DefaultIngressClass",
  "DefaultStorageClass",
  "DefaultTolerationSeconds",
  "LimitRanger",
  "PersistentVolumeClaimResize",
  "Priority",
  "ResourceQuota",
  "RuntimeClass",
  "ServiceAccount",
  "StorageObjectInUseProtection",
];

function forTemplates(makePart: PartFactory): PartFactory {
  return (server) => {
    const part = makePart(server);
    return { ...part, admission: part.admission?.filter(({ name }) => !LEFT_TO_MEMBERS.includes(name)) };
  };
}

export function hubParts(credentials: Credentials): PartFactory[] {
  return [...standardParts(credentials).map(forTemplates), fleetPart];
}

export function hubComponents(credentials: Credentials, options: FleetControllerOptions): Component[] {
  return [
    ...securityControllers(credentials),
    garbageCollector,
    namespaceController,
    eventExpiry,
    // Copies of a Job carry no time to live, so it is the template that expires.
    timeToLiveController,
    serviceCidrController,
    fleetController(options),
  ];
}
