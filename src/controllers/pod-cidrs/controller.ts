import { expectCidr, formatCidr, subnetAt } from "../../api/ip.ts";
import { type Node, Nodes } from "../../api/types/core-v1.ts";
import { type Action, update, warning } from "../../reconcile/actions.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController } from "../../reconcile/controller.ts";
import type { Indexer } from "../../reconcile/indexes.ts";

type Observed = {
  readonly waiting: readonly Node[];
  readonly clusterCidr: string;
  readonly prefixLength: number;
  isTaken(block: string): boolean;
};

/** There is one key for all nodes, so that two are never given a block at the same time. */
const KEY = "nodes";
const WAITING = "waiting";

/** A Node that no agent reports for is only an object, and needs no addresses. */
const byBlock: Indexer<Node> = ({ spec, status }) => {
  if (spec.podCIDR) return [spec.podCIDR];
  return status?.nodeInfo?.kubeletVersion ? [WAITING] : [];
};

/** From the end of the range, since the nodes in the server's own process take theirs from its start. */
function* freeBlocks({ clusterCidr, prefixLength, isTaken }: Observed): Generator<string, undefined> {
  const range = expectCidr(clusterCidr);
  for (let index = 2 ** (prefixLength - range.prefixLength) - 1; index >= 0; index--) {
    const block = subnetAt(range, prefixLength, index);
    if (block && !isTaken(formatCidr(block))) yield formatCidr(block);
  }
}

function plan(observed: Observed): Action[] {
  const blocks = freeBlocks(observed);
  return observed.waiting.map((node) => {
    const block = blocks.next().value;
    if (block) return update(Nodes, { ...node, spec: { ...node.spec, podCIDR: block, podCIDRs: [block] } });
    return warning(node, "CIDRNotAvailable", `No block of ${observed.clusterCidr} is free. Delete a Node that is gone`);
  });
}

/** Gives each node that joins a block of the cluster's pod range. */
export function podCidrController(clusterCidr: string, prefixLength: number): Component {
  return defineController<Observed>({
    name: "node-ipam-controller",
    rules: [
      { apiGroups: [""], resources: ["nodes"], verbs: ["list", "watch", "update"] },
      { apiGroups: [""], resources: ["events"], verbs: ["create", "patch", "update"] },
    ],
    workers: 1,
    setUp(on) {
      const nodes = on.related(Nodes, (node) => (node === undefined || byBlock(node).includes(WAITING) ? [KEY] : []));
      const blocks = nodes.index(byBlock);
      const isTaken = (block: string): boolean => blocks.get(block).length > 0;
      return { observe: () => ({ waiting: blocks.get(WAITING), clusterCidr, prefixLength, isTaken }), plan };
    },
  });
}
