/** The sections that the details of several kinds share. */
import type { ComponentChildren, VNode } from "preact";
import { refOf } from "../../ids.ts";
import type { EventList, Explanation, Finding, PodRow } from "../../protocol.ts";
import { type Asked, useAnswer } from "../data/hooks.ts";
import { markOf } from "../data/lanes.ts";
import type { Workload } from "../data/model.ts";
import { formatNumber } from "../format.ts";
import { Sail } from "../parts/sails.tsx";
import { linkTo } from "../route.ts";
import { EventLine } from "../views/activity.tsx";

/** `version` changes whenever the answer about the object may have. */
type Subject = { readonly id: string; readonly version: string };

const PODS_SHOWN = 12;

export function Section({ title, children }: { readonly title: string; readonly children: ComponentChildren }): VNode {
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

/** Leaves out what is empty. */
export function Facts({ of }: { readonly of: Readonly<Record<string, ComponentChildren>> }): VNode {
  const facts = Object.entries(of).filter(([, value]) => value !== undefined && value !== "");
  return (
    <dl class="facts">
      {facts.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function LinkTo({ id }: { readonly id: string }): VNode {
  return <a href={linkTo({ open: id })}>{refOf(id).name}</a>;
}

function Unanswered({ asked: { answer, problem } }: { readonly asked: Asked<unknown> }): VNode | null {
  if (problem) return <p class="refusal">{problem}</p>;
  return answer ? null : <p class="faint">Asking…</p>;
}

function Findings({ findings }: { readonly findings: readonly Finding[] }): VNode {
  return (
    <ul class="findings">
      {findings.map(({ text, causes }) => (
        <li key={text}>
          {text}
          {causes && <Findings findings={causes} />}
        </li>
      ))}
    </ul>
  );
}

export function Why({ id, version, place }: Subject & { readonly place?: string }): VNode {
  const asked = useAnswer<Explanation>("why", { target: refOf(id) }, version);
  return (
    <Section title={place ? `Why, in ${place}` : "Why"}>
      <Unanswered asked={asked} />
      {asked.answer && <Findings findings={asked.answer.findings} />}
      {asked.answer?.findings.length === 0 && <p class="faint">Nothing is holding it up.</p>}
    </Section>
  );
}

export function Events({ id, version }: Subject): VNode {
  const asked = useAnswer<EventList>("events", { target: refOf(id) }, version);
  return (
    <Section title="Events">
      <Unanswered asked={asked} />
      <ul>
        {asked.answer?.events.map((event) => (
          <EventLine key={event.id} event={event} isLinked={false} />
        ))}
      </ul>
      {asked.answer?.events.length === 0 && <p class="faint">None lately.</p>}
    </Section>
  );
}

/** Those that are not ready come first. */
export function PodLinks({ pods, workload }: { pods: readonly PodRow[]; workload?: Workload }): VNode {
  const isReady = ({ state }: PodRow): number => Number(state === "ready");
  const shown = pods.toSorted((a, b) => isReady(a) - isReady(b)).slice(0, PODS_SHOWN);
  return (
    <Section title="Pods">
      <ul class="lines">
        {shown.map((pod) => (
          <li key={pod.id}>
            <Sail mark={markOf(pod, workload)} />
            <a class="clipped grow" href={linkTo({ open: pod.id })}>
              {pod.name}
            </a>
            <span class="faint">{[pod.cluster, pod.status].filter(Boolean).join(" · ")}</span>
          </li>
        ))}
      </ul>
      {pods.length === 0 && <p class="faint">None to show.</p>}
      {pods.length > PODS_SHOWN && <p class="faint">And {formatNumber(pods.length - PODS_SHOWN)} more, under Pods.</p>}
    </Section>
  );
}
