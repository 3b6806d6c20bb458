import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { idOf, refOf } from "../../ids.ts";
import type { ClusterRow, PodRow } from "../../protocol.ts";
import type { Model, Node, Workload } from "../data/model.ts";
import { focusList } from "../parts/shortcuts.tsx";
import { go } from "../route.ts";
import { ClusterDetails, NodeDetails, PodDetails, WorkloadDetails } from "./kinds.tsx";
import { Events, Why } from "./sections.tsx";

type Shown = Workload | PodRow | Node | ClusterRow;

function find({ workloads, clusters, nodes, pods }: Model, id: string): Shown | undefined {
  const isIt = (row: Shown): boolean => row.id === id;
  return workloads.find(isIt) ?? clusters.find(isIt) ?? nodes.find(isIt) ?? pods.find(isIt);
}

/** Text that changes when the object, its pods or its events do. That is the cue to ask about it again. */
function versionOf(model: Model, id: string, row: Shown | undefined): string {
  const latestEvent = model.events.find(({ about }) => idOf(about) === id);
  const pods = row && "pods" in row ? row.pods : [];
  const statuses = [...new Set(pods.map(({ status }) => status))];
  const closed = [...model.clusters, ...model.nodes].filter(({ isReady, isCordoned }) => !isReady || isCordoned);
  return JSON.stringify([{ ...row, pods: statuses }, latestEvent, closed.length]);
}

function bodyOf(row: Shown | undefined, why: VNode, model: Model): VNode {
  switch (row?.type) {
    case "workload":
      return <WorkloadDetails row={row} why={why} />;
    case "pod":
      return <PodDetails row={row} why={why} />;
    case "node":
      return <NodeDetails row={row} why={why} />;
    case "cluster":
      return <ClusterDetails row={row} why={why} nodes={model.nodes} />;
    default:
      // It has gone, or is of a kind that the page does not follow. The server can still say which.
      return why;
  }
}

export function Details({ model, id }: { readonly model: Model; readonly id: string }): VNode {
  const { cluster, kind, namespace, name } = refOf(id);
  const row = find(model, id);
  const version = versionOf(model, id, row);
  const pane = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    pane.current?.focus();
    return focusList;
  }, []);

  return (
    <aside class="details" ref={pane} tabIndex={-1} aria-label={`${kind} ${name}`}>
      <header>
        <div>
          <p class="faint">{[kind, namespace, cluster].filter(Boolean).join(" · ")}</p>
          <h2>{name}</h2>
        </div>
        <button type="button" class="plain" aria-label="Close the details" onClick={() => go({ open: "" })}>
          ✕
        </button>
      </header>
      {bodyOf(row, <Why id={id} version={version} />, model)}
      <Events id={id} version={version} />
    </aside>
  );
}
