import type { Node, NodeSystemInfo } from "../../../api/types/core-v1.ts";
import { ageColumn, type Column, nameColumn } from "../../columns.ts";
import { listOr, NONE } from "../cells.ts";

const ROLE_PREFIX = "node-role.kubernetes.io/";
const ROLE_LABEL = "kubernetes.io/role";

function readinessOf({ status }: Node): string {
  const ready = status?.conditions?.findLast(({ type }) => type === "Ready");
  if (ready === undefined) return "Unknown";
  return ready.status === "True" ? "Ready" : "NotReady";
}

function rolesOf({ metadata: { labels = {} } }: Node): string[] {
  const named = Object.keys(labels).filter((key) => key.startsWith(ROLE_PREFIX));
  const roles = [...named.map((key) => key.slice(ROLE_PREFIX.length)), labels[ROLE_LABEL] ?? ""];
  return [...new Set(roles)].filter(Boolean).sort();
}

function addressColumn(name: string, type: string): Column<Node> {
  return {
    name,
    priority: 1,
    description: `The node's first address of type ${type}.`,
    cell: ({ status }) => status?.addresses?.find((address) => address.type === type)?.address ?? NONE,
  };
}

function systemColumn(name: string, field: keyof NodeSystemInfo, description: string): Column<Node> {
  return { name, priority: 1, description, cell: ({ status }) => status?.nodeInfo?.[field] || "<unknown>" };
}

export const nodeColumns: readonly Column<Node>[] = [
  nameColumn,
  {
    name: "Status",
    description: "Whether the node is ready, and whether it takes new pods.",
    cell: (node) => readinessOf(node) + (node.spec.unschedulable ? ",SchedulingDisabled" : ""),
  },
  { name: "Roles", description: "The roles that its labels give it.", cell: (node) => listOr(rolesOf(node), NONE) },
  ageColumn,
  {
    name: "Version",
    description: "Its agent's version.",
    cell: ({ status }) => status?.nodeInfo?.kubeletVersion ?? "",
  },
  addressColumn("Internal-IP", "InternalIP"),
  addressColumn("External-IP", "ExternalIP"),
  systemColumn("OS-Image", "osImage", "The operating system that it runs."),
  systemColumn("Kernel-Version", "kernelVersion", "The release of its kernel."),
  systemColumn("Container-Runtime", "containerRuntimeVersion", "The runtime of its containers, with the version."),
];
