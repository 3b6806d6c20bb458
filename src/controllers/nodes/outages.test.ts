import { expect, test } from "vitest";
import { NOW_MS, secondsAgo, stepsOf } from "../../../test/support/workloads.ts";
import { plan } from "./outages.ts";

/** Of the nodes that are down, one was tainted `taintedAgo` seconds ago. */
function zone(name, { up = 0, down = 0, taintedAgo }) {
  return Array.from({ length: up + down }, (_, index) => {
    const isTainted = index === up && taintedAgo !== undefined;
    const taints = isTainted
      ? [{ key: "node.kubernetes.io/unreachable", effect: "NoExecute", timeAdded: secondsAgo(taintedAgo) }]
      : [];
    return {
      metadata: { name: `${name}${index}`, labels: { "topology.kubernetes.io/zone": name } },
      spec: { taints },
      status: { conditions: [{ type: "Ready", status: index < up ? "True" : "Unknown" }] },
    };
  });
}

function describeStep({ type, atMs, object }) {
  if (type === "recheck") return `wait ${(atMs - NOW_MS) / 1000}`;
  return `${object.spec.taints ? "taint" : "clear"} ${object.metadata.name}`;
}

test.each([
  ["taints one node at a time", { a: { up: 3, down: 2 } }, ["taint a3"]],
  ["waits 10 s between nodes", { a: { up: 3, down: 2, taintedAgo: 4 } }, ["wait 6"]],
  ["paces each zone apart", { a: { up: 3, down: 2, taintedAgo: 4 }, b: { up: 1, down: 1 } }, ["wait 6", "taint b1"]],
  ["believes two nodes, whatever their share", { a: { up: 1, down: 2 } }, ["taint a1"]],
  ["stops in a small zone that is mostly down", { a: { up: 2, down: 3 } }, []],
  ["slows in a large zone that is mostly down", { a: { up: 20, down: 31, taintedAgo: 40 } }, ["wait 60"]],
  ["believes a whole zone if another is up", { a: { down: 4 }, b: { up: 1 } }, ["taint a0"]],
  ["backs out when all are down", { a: { down: 2, taintedAgo: 20 }, b: { down: 1 } }, ["clear a0"]],
])("%s", (_name, zones, want) => {
  const nodes = Object.entries(zones).flatMap(([name, counts]) => zone(name, counts));
  expect(stepsOf(plan(nodes, NOW_MS)).map(describeStep)).toEqual(want);
});
