import { aggregationPart } from "../apiserver/aggregation/part.ts";
import { crdsPart } from "../apiserver/crds/part.ts";
import { discoveryPart } from "../apiserver/discovery/part.ts";
import { clusterKindsPart } from "../apiserver/kinds/cluster-part.ts";
import { openShiftPart } from "../apiserver/kinds/openshift/part.ts";
import { workloadsPart } from "../apiserver/kinds/workloads/part.ts";
import type { PartFactory } from "../apiserver/part.ts";
import { policiesPart } from "../apiserver/policies/part.ts";
import { securityPart } from "../apiserver/security/part.ts";
import { webhooksPart } from "../apiserver/webhooks/part.ts";
import { deploymentConfigController } from "../controllers/deployment-config/controller.ts";
import { guardControllers } from "../controllers/guards/controllers.ts";
import { housekeepingControllers } from "../controllers/housekeeping.ts";
import { quotaController } from "../controllers/quota/controller.ts";
import { securityControllers } from "../controllers/security.ts";
import { serviceCidrController } from "../controllers/service-cidrs/controller.ts";
import { workloadControllers } from "../controllers/workloads.ts";
import type { Credentials } from "../pki/credentials.ts";
import type { Component } from "../reconcile/component.ts";
import { scheduler } from "../scheduler/scheduler.ts";

/** The components that can be left out, so that another implementation can take their place. */
export const OPTIONAL_COMPONENTS = ["controllers", "scheduler"] as const;
export type OptionalComponent = (typeof OPTIONAL_COMPONENTS)[number];

/** What makes the API server Kubernetes'. */
export function standardParts(credentials: Credentials): PartFactory[] {
  return [
    discoveryPart,
    securityPart(credentials),
    clusterKindsPart,
    workloadsPart,
    openShiftPart,
    crdsPart,
    webhooksPart,
    policiesPart,
    aggregationPart(credentials),
  ];
}

/** What kube-controller-manager and kube-scheduler do in Kubernetes. */
export function standardComponents(credentials: Credentials, disabled: readonly OptionalComponent[] = []): Component[] {
  const controllers = [
    ...securityControllers(credentials),
    ...workloadControllers,
    deploymentConfigController,
    ...guardControllers,
    ...housekeepingControllers,
    quotaController,
    serviceCidrController,
  ];
  return [
    ...(disabled.includes("controllers") ? [] : controllers),
    ...(disabled.includes("scheduler") ? [] : [scheduler]),
  ];
}
