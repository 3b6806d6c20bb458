import { dnsSubdomainProblems } from "../api/names.ts";
import type { Node } from "../api/types/core-v1.ts";
import { UserError } from "../environment/errors.ts";

/** The name of a Node object. It is a type of its own, so that a host's or a pod's name cannot stand in for it. */
export type NodeName = string & { readonly __brand: "NodeName" };

function isNodeName(text: string): text is NodeName {
  return dnsSubdomainProblems(text).length === 0;
}

export function parseNodeName(text: string): NodeName {
  if (isNodeName(text)) return text;
  throw new UserError(`"${text}" cannot name a node: ${dnsSubdomainProblems(text).join("; ")}`);
}

export function nameOfNode(node: Node): NodeName {
  return parseNodeName(node.metadata.name);
}
