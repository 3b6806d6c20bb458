import type { Checked } from "./check.ts";
import { LIST_COST, MAP_COST } from "./cost.ts";
import type { Comprehension, Expression } from "./syntax.ts";

/** What each turn of a comprehension costs beside its body: testing and updating the result so far. */
const TURN_COSTS = new Map([
  ["all", 3],
  ["exists", 4],
  ["map", 12],
  ["filter", 13],
  ["transformList", 12],
]);
const USUAL_TURN_COST = 2;

/**
 * The cost of an expression on the largest values that its variables' types allow. A size that is not known counts
 * as zero, so the estimate can fall short of Kubernetes' but does not exceed it.
 */
export function estimateCost(root: Expression, { types, calls }: Checked): number {
  let areSizesKnown = true;
  const sizeOf = (node: Expression): number => (areSizesKnown ? (types.get(node)?.maxSize ?? 0) : 0);
  const sum = (nodes: readonly (Expression | undefined)[]): number =>
    nodes.reduce((total, node) => total + (node ? costOf(node) : 0), 0);

  const loopCost = ({ name, range, filter, body }: Comprehension): number => {
    if (name.startsWith("opt")) return sum([range, body]);
    const wereSizesKnown = areSizesKnown;
    // Kubernetes loses track of the items' sizes unless it finds the range in the schema.
    areSizesKnown &&= isPath(range);
    const turnCost = (TURN_COSTS.get(name) ?? USUAL_TURN_COST) + sum([filter, body]);
    areSizesKnown = wereSizesKnown;
    return costOf(range) + sizeOf(range) * turnCost + 1;
  };

  const costOf = (node: Expression): number => {
    switch (node.is) {
      case "literal":
        return 0;
      case "name":
        return 1;
      case "has":
        return costOf(node.of);
      case "field":
      case "optionalField":
        return costOf(node.of) + (types.get(node.of)?.name === "dyn" ? 0 : 1);
      case "index":
      case "optionalIndex":
        return sum([node.of, node.key]) + 1;
      case "list":
      case "map":
        return (
          (node.is === "list" ? LIST_COST : MAP_COST) + sum(node.elements.flatMap(({ key, value }) => [key, value]))
        );
      case "&&":
      case "||":
        return sum([node.left, node.right]);
      case "choice":
        return costOf(node.test) + Math.max(costOf(node.yes), costOf(node.no));
      case "comprehension":
        return loopCost(node);
      case "call": {
        const { overloads = [], args = [] } = calls.get(node) ?? {};
        return sum(args) + Math.max(...overloads.map(({ cost }) => cost?.(...args.map(sizeOf)) ?? 1));
      }
    }
  };
  return costOf(root);
}

function isPath(node: Expression): boolean {
  return node.is === "name" || ((node.is === "field" || node.is === "index") && isPath(node.of));
}
