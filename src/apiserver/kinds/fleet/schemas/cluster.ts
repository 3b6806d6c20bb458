import {
  always,
  boolean,
  conditions,
  described,
  int32,
  int64,
  kindSchema,
  listOf,
  mapOf,
  omitEmpty,
  oneOf,
  quantity,
  required,
  string,
  struct,
} from "../../../../api/schema/build.ts";
import type { StructSchema } from "../../../../api/schema/schema.ts";
import { affinity, coreType, list, requiredText, text, texts } from "./common.ts";

export function clusterSchema(): StructSchema {
  const secretRef = struct({ namespace: requiredText, name: requiredText });
  const amounts = omitEmpty(mapOf(quantity));
  const spec = struct({
    id: described("The UID of the member's kube-system namespace.", text),
    syncMode: described("Push: the hub calls the member. Pull is refused.", required(oneOf("Push", "Pull"))),
    apiEndpoint: described("The URL of the member's API server.", text),
    secretRef: described("A Secret with the keys token and caBundle, with which the hub calls the member.", secretRef),
    impersonatorSecretRef: described("A Secret with the key token, which only the cluster proxy uses.", secretRef),
    insecureSkipTLSVerification: omitEmpty(boolean),
    proxyURL: text,
    proxyHeader: omitEmpty(mapOf(string)),
    provider: text,
    region: text,
    zone: described("The older spelling of zones, into which it is moved.", text),
    zones: texts,
    taints: described(
      "NoSchedule keeps new replicas out; NoExecute also evicts.",
      omitEmpty(listOf(coreType("Taint"))),
    ),
    resourceModels: list({ grade: always(int64), ranges: list({ name: text, min: quantity, max: quantity }) }),
  });
  const status = struct({
    kubernetesVersion: text,
    conditions: omitEmpty(conditions()),
    apiEnablements: list({ groupVersion: requiredText, resources: list({ name: requiredText, kind: requiredText }) }),
    nodeSummary: struct({ totalNum: int32, readyNum: int32 }),
    resourceSummary: struct({
      allocatable: amounts,
      allocated: amounts,
      allocating: amounts,
      allocatableModelings: list({ grade: always(int64), count: always(int64) }),
    }),
    remedyActions: texts,
  });
  return kindSchema({ spec: required(spec), status: always(status) }, "A member of the fleet.");
}

export function taintPolicySchema(): StructSchema {
  const matches = list({ conditionType: requiredText, operator: required(oneOf("In", "NotIn")), statusValues: texts });
  const spec = struct({
    targetClusters: described("The default is every cluster.", affinity()),
    addOnConditions: described("The taints are added while all of these hold.", matches),
    removeOnConditions: described("The taints are removed while all of these hold.", matches),
    taints: list({ key: requiredText, value: text, effect: requiredText }),
  });
  return kindSchema({ spec: required(spec) }, "Taints clusters according to their conditions.");
}
