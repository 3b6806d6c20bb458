import type { ComponentChildren, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { idOf } from "../../ids.ts";
import type { EventRow, PodRow, Row } from "../../protocol.ts";
import { groupBy, type Node } from "../data/model.ts";
import { ageOf, counted, formatNumber, matching } from "../format.ts";
import { Gauge, gaugeCaveat, Health, PodStatus } from "../parts/gauges.tsx";
import { Empty } from "../parts/notices.tsx";
import { WindowedList } from "../parts/windowed-list.tsx";
import { ViewHeading, type ViewProps } from "./view.tsx";

type Column<T> = { readonly title: string; readonly width: string; cell(row: T): ComponentChildren };

type Table<T> = {
  readonly title: string;
  readonly noun: string;
  readonly columns: readonly Column<T>[];
  /** What the filter searches. */
  textOf(row: T): string;
  /** The word under which the summary counts a row, if it does. */
  tallyOf(row: T): string | undefined;
  subjectOf?(row: T): string;
};

const ROW_HEIGHT = 34;
const NAME: Column<Row> = { title: "Name", width: "minmax(190px, 3fr)", cell: ({ name }) => <strong>{name}</strong> };
const CLUSTER: Column<Row> = { title: "Cluster", width: "minmax(80px, 1fr)", cell: ({ cluster }) => cluster || "hub" };
const AGE: Column<Row> = { title: "Age", width: "64px", cell: ({ createdMs }) => ageOf(createdMs) };

const PODS: Table<PodRow> = {
  title: "Pods",
  noun: "pod",
  columns: [
    NAME,
    { title: "Status", width: "minmax(160px, 1.5fr)", cell: (pod) => <PodStatus pod={pod} /> },
    { title: "Namespace", width: "minmax(100px, 1fr)", cell: ({ namespace }) => namespace },
    CLUSTER,
    { title: "Ready", width: "70px", cell: ({ readyContainers }) => readyContainers },
    { title: "Restarts", width: "86px", cell: ({ restarts }) => restarts },
    { title: "Node", width: "minmax(100px, 1.5fr)", cell: ({ node }) => node },
    AGE,
  ],
  textOf: ({ id, status, state, node, address }) => `${id} ${status} ${state} ${node} ${address}`,
  tallyOf: ({ state }) => state,
};

const NODES: Table<Node> = {
  title: "Nodes",
  noun: "node",
  columns: [
    { ...NAME, width: "minmax(130px, 1.5fr)" },
    CLUSTER,
    { title: "Status", width: "minmax(120px, 1fr)", cell: (node) => <Health of={node} /> },
    { title: "CPU requested", width: "minmax(130px, 2fr)", cell: (node) => <Gauge load={node} of="millicores" /> },
    { title: "Memory requested", width: "minmax(150px, 2fr)", cell: (node) => <Gauge load={node} of="bytes" /> },
    { title: "Pods", width: "90px", cell: ({ pods, capacity }) => `${pods.length} / ${capacity.pods}` },
    { title: "Version", width: "minmax(90px, 1fr)", cell: ({ version }) => version },
    AGE,
  ],
  textOf: ({ id, address, isCordoned }) => `${id} ${address} ${isCordoned ? "cordoned" : ""}`,
  tallyOf: ({ isReady }) => (isReady ? "ready" : "not ready"),
};

function Reason({ isWarning, reason, count }: EventRow): VNode {
  return (
    <span class="status" data-tone={isWarning ? "bad" : "idle"}>
      {isWarning && <span class="unseen">Warning: </span>}
      {count > 1 ? `${reason} ×${count}` : reason}
    </span>
  );
}

const EVENTS: Table<EventRow> = {
  title: "Events",
  noun: "recent event",
  columns: [
    { ...AGE, cell: ({ atMs }) => ageOf(atMs) },
    { title: "Reason", width: "190px", cell: Reason },
    { ...CLUSTER, width: "90px" },
    { title: "Object", width: "minmax(180px, 1fr)", cell: ({ about }) => `${about.kind.toLowerCase()}/${about.name}` },
    { title: "Message", width: "minmax(260px, 2.5fr)", cell: ({ message }) => <span title={message}>{message}</span> },
  ],
  textOf: ({ about, reason, message, isWarning }) =>
    `${idOf(about)} ${reason} ${message} ${isWarning ? "warning" : ""}`,
  tallyOf: ({ isWarning }) => (isWarning ? "of type Warning" : undefined),
  subjectOf: ({ about }) => idOf(about),
};

type TableProps<T> = ViewProps & { readonly table: Table<T>; readonly rows: readonly T[]; readonly caveat?: string };

function TableView<T extends Row>({ table, rows, caveat, identity, route }: TableProps<T>): VNode {
  const [filter, setFilter] = useState("");
  const shown = useMemo(() => matching(rows, filter, table.textOf), [rows, filter, table]);
  const columns = table.columns.filter(({ title }) => identity.isHub || title !== CLUSTER.title);
  const tallies = [...groupBy(shown, table.tallyOf)].flatMap(([word, { length }]) =>
    word ? [`${formatNumber(length)} ${word}`] : [],
  );
  return (
    <main class="table">
      <ViewHeading title={table.title} filter={filter} onFilter={setFilter}>
        {[counted(shown.length, table.noun), ...tallies, caveat].filter(Boolean).join(" · ")}
      </ViewHeading>
      <WindowedList
        label={table.title}
        items={shown}
        rowHeight={ROW_HEIGHT}
        columns={columns.map(({ width }) => width).join(" ")}
        openId={route.open}
        subjectOf={table.subjectOf}
        header={columns.map(({ title }) => <span key={title}>{title}</span>)}
        cellsOf={(row) =>
          columns.map(({ title, cell }) => (
            <span key={title} class="clipped">
              {cell(row)}
            </span>
          ))
        }
        empty={<Empty title={filter ? `No ${table.noun} matches` : `No ${table.noun}s to show`} />}
      />
    </main>
  );
}

export function PodsView(props: ViewProps): VNode {
  return <TableView {...props} table={PODS} rows={props.model.pods} />;
}

export function NodesView(props: ViewProps): VNode {
  const { namespace } = props.route;
  return <TableView {...props} table={NODES} rows={props.model.nodes} caveat={namespace && gaugeCaveat(namespace)} />;
}

export function EventsView(props: ViewProps): VNode {
  return <TableView {...props} table={EVENTS} rows={props.model.events} />;
}
