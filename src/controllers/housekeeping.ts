import type { Component } from "../reconcile/component.ts";
import { endpointsController } from "./endpoints/endpoints.ts";
import { mirroringController } from "./endpoints/mirroring.ts";
import { endpointSliceController } from "./endpoints/slices.ts";
import { eventExpiry } from "./events/controller.ts";
import { garbageCollector } from "./garbage/controller.ts";
import { namespaceController } from "./namespaces/controller.ts";
import { nodeController } from "./nodes/controller.ts";
import { podCollector } from "./pods/controller.ts";
import { volumeBinder } from "./volumes/binder.ts";
import { ephemeralVolumes } from "./volumes/ephemeral.ts";
import { localPathProvisioner } from "./volumes/local-path.ts";
import { attributesClassProtection, claimProtection, volumeProtection } from "./volumes/protection.ts";

export const housekeepingControllers: Component[] = [
  nodeController,
  garbageCollector,
  namespaceController,
  endpointSliceController,
  endpointsController,
  mirroringController,
  podCollector,
  eventExpiry,
  volumeBinder,
  volumeProtection,
  claimProtection,
  attributesClassProtection,
  ephemeralVolumes,
  localPathProvisioner,
];
