/** A replica is drawn as a boat. Its sail's fill and outline say how it is, so colour is never the only sign. */
import type { VNode } from "preact";
import { countOf, MARK_KINDS, type Mark, type MarkKind } from "../data/lanes.ts";
import { groupBy } from "../data/model.ts";
import { formatNumber } from "../format.ts";

const SAIL = "M4.5 1C11 5 15 10 15.5 16H4.5Q6.5 8.5 4.5 1Z";
const HULL = "M1 18H17L14.5 21H3.5Z";
/** A lane holds two lines. More boats than that are drawn as a bar. */
const MOST_PER_LINE = 16;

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

type MarksProps = { readonly marks: readonly Mark[] };

/** The kinds that are present, in the order in which they are drawn. */
function groupsOf(marks: readonly Mark[]): { kind: MarkKind; count: number; members: Mark[] }[] {
  const byKind = groupBy(marks, ({ kind }) => kind);
  return MARK_KINDS.flatMap((kind) => {
    const members = byKind.get(kind) ?? [];
    const count = countOf(members);
    return count > 0 ? [{ kind, count, members }] : [];
  });
}

/** Its whole length stands for `outOf` replicas. */
export function Bar({ marks, outOf }: MarksProps & { readonly outOf: number }): VNode {
  return (
    <span class="bar">
      {groupsOf(marks).map(({ kind, count }) => (
        <span key={kind} data-mark={kind} style={{ width: `${(100 * count) / outOf}%` }} />
      ))}
    </span>
  );
}

/** `most` is the count in the row's fullest lane. It sets one scale for the row, so that more always looks like more. */
export function Sails({ marks, most }: MarksProps & { readonly most: number }): VNode {
  const groups = groupsOf(marks);
  const label = groups.map(({ kind, count }) => `${formatNumber(count)} ${MARK_NAMES[kind]}`).join(", ");
  if (most > 2 * MOST_PER_LINE && groups.length > 0) {
    return (
      <span class="convoy" title={label}>
        <span class="clipped">{label}</span>
        <Bar marks={marks} outOf={most} />
      </span>
    );
  }
  const boats = groups.flatMap(({ members }) => members.flatMap((mark) => Array<Mark>(mark.count).fill(mark)));
  const perLine = most > MOST_PER_LINE ? Math.ceil(most / 2) : most;
  return (
    <span class="sails" role="img" aria-label={label || "none"} style={{ "--per-line": String(Math.max(perLine, 1)) }}>
      {boats.map((mark, index) => (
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
          <Sail mark={{ kind, count: 1 }} /> {MARK_NAMES[kind]}
        </span>
      ))}
    </footer>
  );
}
