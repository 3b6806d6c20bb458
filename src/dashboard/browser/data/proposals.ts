/** The changes that the page offers for an object in its present state. */
import { refOf } from "../../ids.ts";
import type { ClusterRow, NodeRow, RevisionRow } from "../../protocol.ts";
import { counted } from "../format.ts";
import type { Proposal } from "../parts/actions.tsx";
import { groupBy, type Workload } from "./model.ts";

export function scaling({ id, name, desired, placement }: Workload): Proposal {
  const sharing = placement ? " Its propagation policy decides what each cluster gets." : "";
  return {
    verb: "Scale",
    title: `Scale ${name}`,
    consequence: `It now asks for ${counted(desired, "replica")}.${sharing}`,
    action: { type: "scale", target: refOf(id), replicas: desired },
  };
}

export function cordoning({ id, name, type, isCordoned }: ClusterRow | NodeRow): Proposal {
  const verb = isCordoned ? "Uncordon" : "Cordon";
  const things = type === "cluster" ? "replicas" : "pods";
  return {
    verb,
    title: `${verb} ${name}`,
    consequence: isCordoned
      ? `This ${type} will take new ${things} again.`
      : `No new ${things} will be placed on this ${type}. Those that it has stay.`,
    action: { type: isCordoned ? "uncordon" : "cordon", target: refOf(id) },
  };
}

export function approving({ id, name, staged }: Workload): Proposal | undefined {
  if (!staged?.canBeApproved) return undefined;
  const clusters = staged.stages.find((stage) => stage.name === staged.stage)?.clusters ?? [];
  return {
    verb: "Approve",
    title: `Approve stage ${staged.stage} of ${name}`,
    consequence: staged.failure
      ? "The change was paused after a failure. It will get another deadline."
      : `The change will go on to ${counted(clusters.length, "cluster")}: ${clusters.join(", ")}.`,
    action: { type: "approve", target: refOf(id), revision: staged.revision, halt: staged.halt },
  };
}

/** The revisions of one cluster, newest first. In a fleet that is the member with the longest unaltered history. */
export function historyOf({ revisions, images }: Workload): readonly RevisionRow[] {
  const histories = [...groupBy(revisions, ({ cluster }) => cluster).values()].sort((a, b) => b.length - a.length);
  return histories.find(([latest]) => latest?.images.join() === images.join()) ?? histories[0] ?? [];
}

export function returningTo({ id, name }: Workload, { number, images, cluster }: RevisionRow): Proposal {
  return {
    verb: "Roll back",
    title: `Roll back ${name} to revision ${number}`,
    consequence: `Its pods will be replaced with those of revision ${number}, which run ${images.join(", ")}.`,
    action: { type: "undo", target: refOf(id), toRevision: number, historyFrom: cluster },
  };
}

/** Ends a staged rollout if one is under way, and otherwise goes to the revision before. */
export function rollingBack(workload: Workload): Proposal | undefined {
  const { id, name, staged } = workload;
  const [, previous] = historyOf(workload);
  // After a staged rollout has been rolled back, the revision before is the one that failed.
  if (!staged?.isUnderWay) return previous && !staged?.failure ? returningTo(workload, previous) : undefined;
  return {
    verb: "Roll back",
    title: `Roll back ${name}`,
    consequence: "The rollout will stop, and every cluster that it has reached will return to the last good revision.",
    action: { type: "abort", target: refOf(id), revision: staged.revision },
  };
}
