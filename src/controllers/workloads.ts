import type { Component } from "../reconcile/component.ts";
import { autoscalerController } from "./autoscaler/controller.ts";
import { cronJobController } from "./cronjob/controller.ts";
import { daemonSetController } from "./daemonset/controller.ts";
import { deploymentController } from "./deployment/controller.ts";
import { disruptionController } from "./disruption/controller.ts";
import { jobController } from "./job/controller.ts";
import { timeToLiveController } from "./job/time-to-live.ts";
import { replicaSetController, replicationController } from "./replicas/controller.ts";
import { statefulSetController } from "./statefulset/controller.ts";

/** The controllers that turn workloads into pods, and those that size and protect them. */
export const workloadControllers: Component[] = [
  replicaSetController,
  replicationController,
  deploymentController,
  statefulSetController,
  daemonSetController,
  jobController,
  timeToLiveController,
  cronJobController,
  autoscalerController,
  disruptionController,
];
