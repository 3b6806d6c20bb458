import { type ComponentCondition, type ComponentStatus, ComponentStatuses } from "../../../api/types/core-v1.ts";
import { nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";

/** These have no health of their own to probe: they are part of the process that answers. */
const COMPONENTS = ["controller-manager", "etcd-0", "scheduler"];

function statusOf(name: string): ComponentStatus {
  return {
    kind: ComponentStatuses.kind,
    apiVersion: ComponentStatuses.apiVersion,
    metadata: { name, uid: "" },
    conditions: [{ type: "Healthy", status: "True", message: "ok" }],
  };
}

function healthOf({ conditions }: ComponentStatus): ComponentCondition | undefined {
  return conditions?.find(({ type }) => type === "Healthy");
}

export const componentStatuses: Resource = defineResource<ComponentStatus>({
  type: ComponentStatuses,
  deprecation: "v1 ComponentStatus is deprecated in v1.19+",
  handlers: { list: () => COMPONENTS.map(statusOf) },
  columns: [
    nameColumn,
    {
      name: "Status",
      description: "Its health.",
      cell: (status) => (healthOf(status)?.status === "True" ? "Healthy" : "Unhealthy"),
    },
    { name: "Message", description: "What its health check said.", cell: (status) => healthOf(status)?.message ?? "" },
    { name: "Error", description: "Why its health check failed.", cell: (status) => healthOf(status)?.error ?? "" },
  ],
});
