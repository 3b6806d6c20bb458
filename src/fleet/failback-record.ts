/** What a binding remembers about the members that its replicas may return to. */
import { FAILBACK_AFTER } from "../api/fleet/names.ts";
import type { Binding } from "../api/fleet/work.ts";
import { annotationOf, type KeyChanges } from "./fields.ts";

/** Such as `eu=recovering/1893456000000/1,us=closed/1893456030000/0`: the state, since when, and the relapses. */
const ABSENCES = "flotilla.dev/failback-state";
const STATES = ["closed", "recovering", "returned"] as const;

const DEFAULT_WAIT_SECONDS = 60;
/** The wait stops growing at 32 times its first length. */
const MOST_DOUBLINGS = 5;

export type Absence = {
  readonly state: (typeof STATES)[number];
  readonly sinceMs: number;
  /** How often it has failed again soon after getting its replicas back. */
  readonly relapses: number;
};

export function hasAbsenceRecord(binding: Binding): boolean {
  return annotationOf(binding, ABSENCES) !== undefined;
}

export function absencesOf(binding: Binding): ReadonlyMap<string, Absence> {
  const absences = new Map<string, Absence>();
  for (const entry of annotationOf(binding, ABSENCES)?.split(",") ?? []) {
    const [name = "", word, sinceMs, relapses] = entry.split(/[=/]/);
    const state = STATES.find((each) => each === word);
    if (state) absences.set(name, { state, sinceMs: Number(sinceMs) || 0, relapses: Number(relapses) || 0 });
  }
  return absences;
}

/** Undefined removes the record. */
export function absenceMarks(absences: ReadonlyMap<string, Absence> | undefined): KeyChanges {
  const entries = [...(absences ?? [])].map(([name, each]) => `${name}=${each.state}/${each.sinceMs}/${each.relapses}`);
  return { [ABSENCES]: absences && entries.sort().join(",") };
}

/** How long the member must stay well. */
export function waitMsOf({ relapses }: Absence, binding: Binding): number {
  const given = Number(annotationOf(binding, FAILBACK_AFTER));
  return (given > 0 ? given : DEFAULT_WAIT_SECONDS) * 1000 * 2 ** Math.min(relapses, MOST_DOUBLINGS);
}
