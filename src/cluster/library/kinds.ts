// The built-in kinds, by API group: `core.Pod` is a type, and `core.Pods` the resource to pass to a client.

// A hub's kinds.
export * as fleetCluster from "../../api/fleet/cluster.ts";
export * as fleetPolicy from "../../api/fleet/policy.ts";
export * as fleetWork from "../../api/fleet/work.ts";
export * as admissionregistration from "../../api/types/admissionregistration-v1.ts";
export * as apiextensions from "../../api/types/apiextensions-v1.ts";
export * as apiregistration from "../../api/types/apiregistration-v1.ts";
export * as apps from "../../api/types/apps-v1.ts";
export * as authentication from "../../api/types/authentication-v1.ts";
export * as authorization from "../../api/types/authorization-v1.ts";
export * as autoscaling from "../../api/types/autoscaling-v2.ts";
export * as batch from "../../api/types/batch-v1.ts";
export * as certificates from "../../api/types/certificates-v1.ts";
export * as coordination from "../../api/types/coordination-v1.ts";
export * as core from "../../api/types/core-v1.ts";
export * as discovery from "../../api/types/discovery-v1.ts";
export * as events from "../../api/types/events-v1.ts";
export * as flowcontrol from "../../api/types/flowcontrol-v1.ts";
export * as meta from "../../api/types/meta-v1.ts";
export * as networking from "../../api/types/networking-v1.ts";
export * as node from "../../api/types/node-v1.ts";
export * as policy from "../../api/types/policy-v1.ts";
export * as rbac from "../../api/types/rbac-v1.ts";
export * as resource from "../../api/types/resource-v1.ts";
export * as scheduling from "../../api/types/scheduling-v1.ts";
export * as storage from "../../api/types/storage-v1.ts";
export * as fleetRollout from "./rollout-kinds.ts";
