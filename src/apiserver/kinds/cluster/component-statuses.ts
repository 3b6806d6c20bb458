import { type ComponentCondition, type ComponentStatus, ComponentStatuses } from "../../../api/types/core-v1.ts";
import { nameColumn } from "../../columns.ts";
import type { ServerContext } from "../../context.ts";
import { storeProblem } from "../../discovery/health.ts";
import { defineResource, type Resource } from "../../resource.ts";

/** The store is probed. The others are part of the process that answers, and are well if it was told to run them. */
async function statusesOf(server: ServerContext): Promise<ComponentStatus[]> {
  const absence = (name: string): string | undefined =>
    server.settings.ownComponents?.includes(name) ? undefined : "this server does not run it";
  return [
    statusOf("controller-manager", absence("controller-manager")),
    statusOf("etcd-0", await storeProblem(server)),
    statusOf("scheduler", absence("scheduler")),
  ];
}

function statusOf(name: string, problem: string | undefined): ComponentStatus {
  return {
    kind: ComponentStatuses.kind,
    apiVersion: ComponentStatuses.apiVersion,
    metadata: { name, uid: "" },
    conditions: [{ type: "Healthy", status: problem === undefined ? "True" : "False", message: problem ?? "ok" }],
  };
}

function healthOf({ conditions }: ComponentStatus): ComponentCondition | undefined {
  return conditions?.find(({ type }) => type === "Healthy");
}

export const componentStatuses: Resource = defineResource<ComponentStatus>({
  type: ComponentStatuses,
  deprecation: "v1 ComponentStatus is deprecated in v1.19+",
  handlers: { list: ({ server }) => statusesOf(server) },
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
