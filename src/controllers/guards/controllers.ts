import type { Component } from "../../reconcile/component.ts";
import { configRestartController } from "./config-controller.ts";
import { rollbackController } from "./rollback-controller.ts";

/** They act only on workloads that ask for them with an annotation. */
export const guardControllers: Component[] = [rollbackController, configRestartController];
