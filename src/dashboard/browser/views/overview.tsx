/** The chart: a row for each workload, a lane for each cluster or node, and a boat for each replica. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useIsNarrow } from "../data/hooks.ts";
import { countOf, type Lane, lanesOf } from "../data/lanes.ts";
import { isRollingOut, type Model, total, type Workload } from "../data/model.ts";
import { approving } from "../data/proposals.ts";
import { counted, formatNumber, matching, shortImages } from "../format.ts";
import { Gauges, gaugeCaveat, Health } from "../parts/gauges.tsx";
import { Empty } from "../parts/notices.tsx";
import { Legend, Sails } from "../parts/sails.tsx";
import { WindowedList } from "../parts/windowed-list.tsx";
import { linkTo } from "../route.ts";
import { ViewHeading, type ViewProps } from "./view.tsx";

/** In a narrow window a workload's name goes above its lanes, not beside them. */
const LAYOUTS = {
  wide: { rowHeight: 58, nameColumn: "minmax(250px, 300px)", laneWidth: "minmax(168px, 1fr)" },
  narrow: { rowHeight: 92, nameColumn: "", laneWidth: "minmax(112px, 1fr)" },
};

function isInTrouble({ problem, pods, staged }: Workload): boolean {
  return problem !== undefined || staged?.failure !== undefined || pods.some(({ state }) => state === "failing");
}

/** The one thing that most deserves attention. */
function headlineOf({ clusters, nodes, workloads, sources }: Model): string {
  const named = (things: readonly { name: string }[], noun: string, one: string, many: string): string | undefined => {
    const [first, second] = things;
    return first && (second ? `${counted(things.length, noun)} ${many}` : `${first.name} ${one}`);
  };
  const isDown = ({ isReady }: { isReady: boolean }): boolean => !isReady;
  const isShort = ({ ready, wanted }: Workload): boolean => ready < wanted;
  const isPartial = sources.some(({ state }) => "message" in state);
  return (
    named(clusters.filter(isDown), "cluster", "is not ready", "are not ready") ??
    named(workloads.filter(isInTrouble), "workload", "needs attention", "need attention") ??
    named(workloads.filter(approving), "rollout", "is waiting for approval", "are waiting for approval") ??
    named(nodes.filter(isDown), "node", "is not ready", "are not ready") ??
    named(workloads.filter(isRollingOut), "workload", "is rolling out", "are rolling out") ??
    named(workloads.filter(isShort), "workload", "is short of replicas", "are short of replicas") ??
    (isPartial ? "No trouble in sight" : "All is well")
  );
}

function summaryOf({ clusters, nodes, workloads }: Model): string {
  // A surge in one workload does not make up for a shortfall in another.
  const ready = formatNumber(total(workloads, (workload) => Math.min(workload.ready, workload.wanted)));
  const wanted = total(workloads, (workload) => workload.wanted);
  const rollouts = workloads.filter(isRollingOut).length;
  const parts = [
    clusters.length > 0 && counted(clusters.length, "cluster"),
    nodes.length > 0 && counted(nodes.length, "node"),
    counted(workloads.length, "workload"),
    workloads.length > 0 && `${ready} of ${counted(wanted, "replica")} ready`,
    rollouts > 0 && `${counted(rollouts, "rollout")} under way`,
  ];
  return parts.filter(Boolean).join(" · ");
}

function LaneHeading({ lane, openId }: { readonly lane: Lane; readonly openId: string }): VNode {
  return (
    <a
      class="lane-heading"
      href={linkTo(lane.id ? { open: lane.id } : { view: "nodes" })}
      aria-current={lane.id === openId}
      data-closed={lane.isCordoned || !lane.isReady}
    >
      <span class="spread">
        <strong class="clipped">{lane.name}</strong>
        {lane.capacity.pods > 0 || lane.id ? <Health of={lane} /> : null}
      </span>
      <span class="faint clipped">{lane.caption}</span>
      <Gauges load={lane} />
    </a>
  );
}

function noteOn(workload: Workload, isHub: boolean): { readonly tone: string; readonly text: string } | undefined {
  const unplaced = workload.pods.filter(({ node }) => node === "").length;
  const { staged } = workload;
  if (staged?.failure) return { tone: "bad", text: staged.isUnderWay ? "rollout paused" : "rolled back" };
  if (staged?.canBeApproved) return { tone: "busy", text: "needs approval" };
  if (isInTrouble(workload)) return { tone: "bad", text: unplaced > 0 ? `${unplaced} unscheduled` : "failing" };
  if (workload.isPaused) return { tone: "idle", text: "paused" };
  if (isRollingOut(workload)) return { tone: "good", text: "rolling out" };
  return isHub && workload.placement === undefined ? { tone: "idle", text: "not placed" } : undefined;
}

function WorkloadCells({ workload, lanes, isHub }: { workload: Workload; lanes: Lane[]; isHub: boolean }): VNode {
  const note = noteOn(workload, isHub);
  const berths = lanes.map((lane) => ({ lane, marks: lane.marksOf(workload) }));
  const most = Math.max(...berths.map(({ marks }) => countOf(marks)));
  return (
    <>
      <span class="workload">
        <span class="spread">
          <strong class="clipped">{workload.name}</strong>
          {note && (
            <span class="tag" data-tone={note.tone}>
              {note.text}
            </span>
          )}
          <span class="fraction">
            {formatNumber(workload.ready)}
            <span class="faint">/{formatNumber(workload.wanted)}</span>
          </span>
        </span>
        <span class="faint clipped">
          {workload.namespace} · {workload.kind} · {shortImages(workload.images)}
        </span>
      </span>
      {berths.map(({ lane, marks }) => (
        <span key={lane.name} class="berth" data-lane={lane.name} data-closed={lane.isCordoned || !lane.isReady}>
          <span class="unseen">{lane.name}</span>
          <Sails marks={marks} most={most} />
        </span>
      ))}
    </>
  );
}

export function Overview({ model, identity: { isHub, context }, route }: ViewProps): VNode {
  const [filter, setFilter] = useState("");
  const lanes = lanesOf(model, isHub, context);
  const { rowHeight, nameColumn, laneWidth } = LAYOUTS[useIsNarrow() ? "narrow" : "wide"];
  const textOf = ({ id, images }: Workload): string => `${id} ${images.join(" ")}`;
  return (
    <main class="chart">
      <ViewHeading title={headlineOf(model)} filter={filter} onFilter={setFilter}>
        {summaryOf(model)}
        {!isHub && route.namespace && ` · ${gaugeCaveat(route.namespace)}`}
      </ViewHeading>
      <WindowedList
        label="Workloads"
        items={matching(model.workloads, filter, textOf)}
        rowHeight={rowHeight}
        columns={`${nameColumn} repeat(${Math.max(lanes.length, 1)}, ${laneWidth})`}
        openId={route.open}
        header={
          <>
            <span class="corner titles">
              <span>Workload</span>
              <span>Ready</span>
            </span>
            {lanes.map((lane) => (
              <LaneHeading key={lane.name} lane={lane} openId={route.open} />
            ))}
            {lanes.length === 0 && <span class="corner">No clusters to show. flotilla join adds one.</span>}
          </>
        }
        cellsOf={(workload) => <WorkloadCells workload={workload} lanes={lanes} isHub={isHub} />}
        empty={
          filter ? (
            <Empty title="No workload matches" />
          ) : (
            <Empty title="No workloads to show">
              <p>Each replica appears here as it starts.</p>
              <code class="command">kubectl apply -f app.yaml</code>
            </Empty>
          )
        }
      />
      <Legend />
    </main>
  );
}
