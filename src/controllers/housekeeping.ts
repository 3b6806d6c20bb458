import type { Component } from "../reconcile/component.ts";
import { endpointsController } from "./endpoints/endpoints.ts";
import { mirroringController } from "./endpoints/mirroring.ts";
import { endpointSliceController } from "./endpoints/slices.ts";
import { garbageCollector } from "./garbage/controller.ts";
import { namespaceController } from "./namespaces/controller.ts";
import { nodeController } from "./nodes/controller.ts";

export const housekeepingControllers: Component[] = [
  nodeController,
  garbageCollector,
  namespaceController,
  endpointSliceController,
  endpointsController,
  mirroringController,
];
