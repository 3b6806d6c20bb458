import { parseTimeMs } from "../../api/time.ts";
import { type Node, Nodes } from "../../api/types/core-v1.ts";
import { type Action, recheck, together, update } from "../../reconcile/actions.ts";
import { defineController } from "../../reconcile/controller.ts";
import type { Indexer } from "../../reconcile/indexes.ts";
import { paced } from "../pacing.ts";
import { isDown, outageTaintOf, readinessOf, withOutageTaint, withoutOutageTaint } from "./taints.ts";

const USUAL_INTERVAL_MS = 10_000;
const CAUTIOUS_INTERVAL_MS = 100_000;
const UNHEALTHY_SHARE = 0.55;
const FEWEST_UNHEALTHY_NODES = 3;
const LARGEST_SMALL_ZONE = 50;
const EXCLUDED_LABEL = "node.kubernetes.io/exclude-disruption";

/**
 * Decides which of the nodes that are down start to lose their pods. The more nodes look down, the likelier it is
 * that the fault lies between them and us, and that their pods are fine.
 */
export function plan(nodes: readonly Node[], nowMs: number): Action[] {
  const counted = nodes.filter(isCounted);
  if (counted.length > 0 && !counted.some(isReady)) {
    return [together(nodes.filter(outageTaintOf).map((node) => update(Nodes, withoutOutageTaint(node))))];
  }
  const zones = new Map<string, Node[]>();
  for (const node of nodes) {
    const zone = zones.get(zoneOf(node)) ?? [];
    zone.push(node);
    zones.set(zoneOf(node), zone);
  }
  return [...zones.values()].flatMap((zone) => planZone(zone, nowMs));
}

function planZone(zone: readonly Node[], nowMs: number): Action[] {
  const next = zone.find((node) => isDown(node) && outageTaintOf(node) === undefined);
  const intervalMs = taintIntervalMs(zone.filter(isCounted));
  if (next === undefined || intervalMs === undefined) return [];
  // The taints record when they were added, so the pace holds across a restart.
  const lastMs = zone.reduce((latest, node) => Math.max(latest, parseTimeMs(outageTaintOf(node)?.timeAdded) ?? 0), 0);
  if (nowMs < lastMs + intervalMs) return [recheck(lastMs + intervalMs)];
  return [update(Nodes, withOutageTaint(next, nowMs))];
}

/** Undefined means never. A zone that is wholly down is believed, because other zones are still in touch. */
function taintIntervalMs(zone: readonly Node[]): number | undefined {
  const unhealthy = zone.filter((node) => !isReady(node)).length;
  const isMostlyDown = unhealthy >= FEWEST_UNHEALTHY_NODES && unhealthy / zone.length >= UNHEALTHY_SHARE;
  if (!isMostlyDown || unhealthy === zone.length) return USUAL_INTERVAL_MS;
  return zone.length > LARGEST_SMALL_ZONE ? CAUTIOUS_INTERVAL_MS : undefined;
}

function isReady(node: Node): boolean {
  return readinessOf(node) === "True";
}

function isCounted(node: Node): boolean {
  return node.metadata.labels?.[EXCLUDED_LABEL] === undefined;
}

function zoneOf({ metadata: { labels } }: Node): string {
  const label = (name: string): string =>
    labels?.[`failure-domain.beta.kubernetes.io/${name}`] ?? labels?.[`topology.kubernetes.io/${name}`] ?? "";
  return `${label("region")}/${label("zone")}`;
}

/** All that the plan reads of a node, so that heartbeats do not wake it. */
function summaryOf(node: Node | undefined): string | undefined {
  return node && [readinessOf(node), zoneOf(node), isCounted(node), outageTaintOf(node)?.key].join();
}

const byBeingDown: Indexer<Node> = (node) => (isDown(node) ? ["down"] : []);

export const nodeOutages = defineController({
  name: "node-controller",
  setUp(on, { clock }) {
    const nodes = on.related(Nodes, (current, previous) => (summaryOf(current) === summaryOf(previous) ? [] : ["all"]));
    const observe = (): Node[] | undefined =>
      nodes.index(byBeingDown).get("down").length > 0 ? nodes.list() : undefined;
    return paced<readonly Node[]>(clock, (all) => all.length, { observe, plan });
  },
});
