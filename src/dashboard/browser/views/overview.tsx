/** The chart: a row for each workload, a lane for each cluster or node, and a boat for each replica. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Lane, lanesOf } from "../data/lanes.ts";
import { isRollingOut, type Model, total, type Workload } from "../data/model.ts";
import { approving } from "../data/proposals.ts";
import { counted, formatNumber, matching, shortImages } from "../format.ts";
import { Gauges, Health } from "../parts/gauges.tsx";
import { Empty } from "../parts/notices.tsx";
import { Legend, Sails } from "../parts/sails.tsx";
import { WindowedList } from "../parts/windowed-list.tsx";
import { linkTo } from "../route.ts";
import { ViewHeading, type ViewProps } from "./view.tsx";

const ROW_HEIGHT = 62;

/** A duplicated workload wants its count in each cluster. */
export function wantedOf({ placement, desired }: Workload): number {
  return placement?.desired ?? desired;
}

function isInTrouble({ problem, pods, staged }: Workload): boolean {
  return problem !== undefined || staged?.hasFailed === true || pods.some(({ state }) => state === "failing");
}

/** The one thing that most deserves attention. */
function headlineOf({ clusters, nodes, workloads, sources }: Model): string {
  const named = (things: readonly { name: string }[], noun: string, one: string, many: string): string | undefined => {
    const [first, second] = things;
    return first && (second ? `${counted(things.length, noun)} ${many}` : `${first.name} ${one}`);
  };
  const isDown = ({ isReady }: { isReady: boolean }): boolean => !isReady;
  const isShort = (workload: Workload): boolean => workload.ready < wantedOf(workload);
  const isPartial = sources.some(({ state }) => "message" in state);
  return (
    named(clusters.filter(isDown), "cluster", "is not ready", "are not ready") ??
    named(workloads.filter(approving), "rollout", "is waiting for approval", "are waiting for approval") ??
    named(workloads.filter(isInTrouble), "workload", "needs attention", "need attention") ??
    named(nodes.filter(isDown), "node", "is not ready", "are not ready") ??
    named(workloads.filter(isRollingOut), "workload", "is rolling out", "are rolling out") ??
    named(workloads.filter(isShort), "workload", "is short of replicas", "are short of replicas") ??
    (isPartial ? "No trouble in sight" : "All is well")
  );
}

function summaryOf({ clusters, nodes, workloads }: Model): string {
  const ready = formatNumber(total(workloads, (workload) => workload.ready));
  const rollouts = workloads.filter(isRollingOut).length;
  const parts = [
    clusters.length > 0 && counted(clusters.length, "cluster"),
    nodes.length > 0 && counted(nodes.length, "node"),
    counted(workloads.length, "workload"),
    workloads.length > 0 && `${ready} of ${counted(total(workloads, wantedOf), "replica")} ready`,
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
  if (approving(workload)) return { tone: "busy", text: "needs approval" };
  if (workload.staged?.hasFailed) return { tone: "bad", text: "rollout failed" };
  if (isInTrouble(workload)) return { tone: "bad", text: unplaced > 0 ? `${unplaced} unscheduled` : "failing" };
  if (workload.isPaused) return { tone: "idle", text: "paused" };
  if (isRollingOut(workload)) return { tone: "good", text: "rolling out" };
  return isHub && workload.placement === undefined ? { tone: "idle", text: "not placed" } : undefined;
}

function WorkloadCells({ workload, lanes, isHub }: { workload: Workload; lanes: Lane[]; isHub: boolean }): VNode {
  const note = noteOn(workload, isHub);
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
            <span class="faint">/{formatNumber(wantedOf(workload))}</span>
          </span>
        </span>
        <span class="faint clipped">
          {workload.namespace} · {workload.kind} · {shortImages(workload.images)}
        </span>
      </span>
      {lanes.map((lane) => (
        <span key={lane.name} class="berth" data-lane={lane.name} data-closed={lane.isCordoned || !lane.isReady}>
          <span class="unseen">{lane.name}</span>
          <Sails marks={lane.marksOf(workload)} />
        </span>
      ))}
    </>
  );
}

export function Overview({ model, identity: { isHub, context }, route }: ViewProps): VNode {
  const [filter, setFilter] = useState("");
  const lanes = lanesOf(model, isHub, context);
  const textOf = ({ id, images }: Workload): string => `${id} ${images.join(" ")}`;
  return (
    <main class="chart">
      <ViewHeading title={headlineOf(model)} filter={filter} onFilter={setFilter}>
        {summaryOf(model)}
      </ViewHeading>
      <WindowedList
        label="Workloads"
        items={matching(model.workloads, filter, textOf)}
        rowHeight={ROW_HEIGHT}
        columns={`minmax(250px, 300px) repeat(${Math.max(lanes.length, 1)}, minmax(168px, 1fr))`}
        openId={route.open}
        header={
          <>
            <span class="corner">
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
