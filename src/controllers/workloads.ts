import type { Component } from "../reconcile/component.ts";
import { deploymentController } from "./deployment/controller.ts";
import { replicaSetController, replicationController } from "./replicas/controller.ts";

/** The controllers that turn workloads into pods, and those that size and protect them. */
export const workloadControllers: Component[] = [replicaSetController, replicationController, deploymentController];
