/** A replica is drawn as a boat. Its sail's fill and outline say how it is, so colour is never the only sign. */
import type { VNode } from "preact";
import { MARK_KINDS, type Mark, type MarkKind } from "../data/lanes.ts";
import { groupBy } from "../data/model.ts";
import { formatNumber } from "../format.ts";

const SAIL = "M4.5 1C11 5 15 10 15.5 16H4.5Q6.5 8.5 4.5 1Z";
const HULL = "M1 18H17L14.5 21H3.5Z";
const MOST_LARGE_SAILS = 10;
/** More would not fit a lane, so they are drawn as a bar. */
const MOST_SAILS = 42;

export const MARK_NAMES: Readonly<Record<MarkKind, string>> = {
  ready: "ready",
  starting: "starting",
  failing: "failing",
  old: "old revision",
  leaving: "stopping",
  unknown: "out of contact",
  missing: "not yet created",
};

export function Sail({ mark: { kind, pod } }: { readonly mark: Mark }): VNode {
  return (
    <svg class="sail" viewBox="0 0 18 22" aria-hidden="true" data-mark={kind} data-pod={pod?.id}>
      {pod && <title>{`${pod.name}: ${pod.status}`}</title>}
      <path class="canvas" d={SAIL} />
      <path class="hull" d={HULL} />
    </svg>
  );
}

export function Logo(): VNode {
  return (
    <svg class="logo" viewBox="0 0 38 22" aria-hidden="true">
      <path d={SAIL + HULL} transform="translate(0 8.4) scale(.6)" opacity=".4" />
      <path d={SAIL + HULL} transform="translate(9 4.2) scale(.8)" opacity=".65" />
      <path d={SAIL + HULL} transform="translate(20)" />
    </svg>
  );
}

export function Sails({ marks }: { readonly marks: readonly Mark[] }): VNode {
  const byKind = groupBy(marks, ({ kind }) => kind);
  const groups = MARK_KINDS.map((kind) => ({ kind, members: byKind.get(kind) ?? [] })).filter(
    ({ members }) => members.length > 0,
  );
  const label = groups.map(({ kind, members }) => `${formatNumber(members.length)} ${MARK_NAMES[kind]}`).join(", ");
  if (marks.length > MOST_SAILS) {
    return (
      <span class="convoy">
        <span class="clipped">{label}</span>
        <span class="bar">
          {groups.map(({ kind, members }) => (
            <span key={kind} data-mark={kind} style={{ flexGrow: members.length }} />
          ))}
        </span>
      </span>
    );
  }
  return (
    <span class={marks.length > MOST_LARGE_SAILS ? "sails small" : "sails"} role="img" aria-label={label || "none"}>
      {groups
        .flatMap(({ members }) => members)
        .map((mark, index) => (
          <Sail key={mark.pod?.id ?? index} mark={mark} />
        ))}
    </span>
  );
}

export function Legend(): VNode {
  return (
    <footer class="legend">
      {MARK_KINDS.map((kind) => (
        <span key={kind}>
          <Sail mark={{ kind }} /> {MARK_NAMES[kind]}
        </span>
      ))}
    </footer>
  );
}
