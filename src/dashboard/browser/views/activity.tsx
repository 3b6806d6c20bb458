/** What is happening now: rollouts, and the latest events. */
import type { VNode } from "preact";
import { idOf } from "../../ids.ts";
import type { EventRow, Stage, StageState } from "../../protocol.ts";
import { countOf, markOf } from "../data/lanes.ts";
import { groupBy, isRollingOut, type Model, type Workload } from "../data/model.ts";
import { approving, historyOf, rollingBack } from "../data/proposals.ts";
import { ageOf, counted, formatNumber, shortImages } from "../format.ts";
import { ActionButton } from "../parts/actions.tsx";
import { Bar } from "../parts/sails.tsx";
import { linkTo } from "../route.ts";

const ROLLOUTS_SHOWN = 6;
const EVENTS_SHOWN = 20;
const STAGE_WORDS: Readonly<Record<StageState, string>> = {
  done: "done",
  active: "under way",
  approval: "needs approval",
  waiting: "waiting",
  failed: "failed",
  undone: "last good revision",
};

function Course({ stages }: { readonly stages: readonly Stage[] }): VNode {
  return (
    <ol class="course">
      {stages.map(({ name, clusters, state }) => (
        <li key={name} data-state={state}>
          <strong>{name}</strong>
          <span class="faint clipped">{clusters.join(", ")}</span>
          <span class="stage-state">{STAGE_WORDS[state]}</span>
        </li>
      ))}
    </ol>
  );
}

export function RolloutProgress({ workload }: { readonly workload: Workload }): VNode {
  const { staged, pods, oldPods, images, wanted } = workload;
  const marks = pods.filter((pod) => !oldPods.has(pod) && pod.state !== "leaving").map((pod) => markOf(pod));
  const updated = countOf(marks.filter(({ kind }) => kind === "ready"));
  const [oldPod] = oldPods;
  const [from, to] = [shortImages(oldPod?.images ?? historyOf(workload)[1]?.images ?? []), shortImages(images)];
  return (
    <div class="rollout">
      <p class="mono clipped">
        {from && from !== to && <span class="faint">{from} → </span>}
        {to}
      </p>
      {isRollingOut(workload) && pods.length > 0 && (
        <>
          <Bar marks={marks} outOf={Math.max(wanted, marks.length)} />
          <p class="faint">
            {formatNumber(updated)} of {counted(wanted, "replica")} updated and ready
          </p>
        </>
      )}
      {staged && <Course stages={staged.stages} />}
      {staged?.failure && <p class="refusal">{`${staged.isUnderWay ? "Paused" : "Rolled back"}: ${staged.failure}`}</p>}
    </div>
  );
}

function RolloutCard({ workload }: { readonly workload: Workload }): VNode {
  const [approval, rollback] = [approving(workload), rollingBack(workload)];
  return (
    <article class="card">
      <a class="spread" href={linkTo({ open: workload.id })}>
        <strong class="clipped">{workload.name}</strong>
        <span class="faint">{workload.namespace}</span>
      </a>
      <RolloutProgress workload={workload} />
      <div class="buttons">
        {approval && <ActionButton proposal={approval} look="primary" />}
        {rollback && <ActionButton proposal={rollback} />}
      </div>
    </article>
  );
}

export function EventLine({ event, isLinked }: { readonly event: EventRow; readonly isLinked: boolean }): VNode {
  const { about, reason, count, isWarning } = event;
  return (
    <li class="event" data-warning={isWarning}>
      <span class="spread">
        <strong class="reason">{count > 1 ? `${reason} ×${count}` : reason}</strong>
        {isLinked && (
          <a class="clipped faint" tabIndex={-1} href={linkTo({ open: idOf(about) })}>
            {[about.cluster, about.name].filter(Boolean).join(" · ")}
          </a>
        )}
        <time class="faint">{ageOf(event.atMs)}</time>
      </span>
      <span class={isLinked ? "clipped" : undefined}>{event.message}</span>
    </li>
  );
}

/** One pod's start is four events, and its last says enough. */
function latestAboutEach(events: readonly EventRow[]): EventRow[] {
  return [...groupBy(events, ({ about }) => idOf(about)).values()].flatMap((group) => group.slice(0, 1));
}

export function Activity({ model: { workloads, events } }: { readonly model: Model }): VNode {
  const rollouts = workloads
    .filter((workload) => isRollingOut(workload) || workload.staged?.failure)
    .sort((a, b) => Number(approving(b) !== undefined) - Number(approving(a) !== undefined));
  return (
    <aside class="activity" aria-label="Activity">
      <h2>Rollouts</h2>
      {rollouts.slice(0, ROLLOUTS_SHOWN).map((workload) => (
        <RolloutCard key={workload.id} workload={workload} />
      ))}
      {rollouts.length === 0 && <p class="faint">None under way.</p>}
      {rollouts.length > ROLLOUTS_SHOWN && <p class="faint">And {rollouts.length - ROLLOUTS_SHOWN} more.</p>}
      <h2>Latest events</h2>
      <ul>
        {latestAboutEach(events)
          .slice(0, EVENTS_SHOWN)
          .map((event) => (
            <EventLine key={event.id} event={event} isLinked />
          ))}
      </ul>
      {events.length === 0 && <p class="faint">None to show.</p>}
    </aside>
  );
}
