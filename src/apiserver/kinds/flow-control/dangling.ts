import { type FlowSchema, FlowSchemas, PriorityLevelConfigurations } from "../../../api/types/flowcontrol-v1.ts";
import { WorkQueue } from "../../../reconcile/work-queue.ts";
import { withCondition } from "../../../rules/conditions.ts";
import { workThrough } from "../../aggregation/background.ts";
import type { ServerContext } from "../../context.ts";

const WORKERS = 16;

function withDangling(schema: FlowSchema, { reader, clock }: ServerContext): FlowSchema {
  const { name } = schema.spec.priorityLevelConfiguration;
  const finding = reader.get(PriorityLevelConfigurations, { name })
    ? { status: "False", reason: "Found", message: `The priority level "${name}" exists` }
    : { status: "True", reason: "NotFound", message: `There is no priority level "${name}"` };
  const conditions = (schema.status?.conditions ?? []).map((each) => ({ type: "", status: "", ...each }));
  const updated = withCondition(conditions, { type: "Dangling", ...finding }, clock.nowMs());
  return updated === conditions ? schema : { ...schema, status: { conditions: updated } };
}

/** Says in each FlowSchema whether its priority level exists, until the server stops. */
export function reportDangling(server: ServerContext): Promise<void> {
  const { client, clock, reader, signal } = server;
  const queue = new WorkQueue({ clock, signal, workers: WORKERS });
  reader.onChange(FlowSchemas, (schema) => schema && queue.add(schema.metadata.name));
  reader.onChange(PriorityLevelConfigurations, () => {
    for (const { metadata } of reader.list(FlowSchemas)) queue.add(metadata.name);
  });
  return workThrough(server, queue, "update a FlowSchema's status", (name) =>
    client.modify(FlowSchemas, { name }, (schema) => withDangling(schema, server), { subresource: "status" }),
  );
}
