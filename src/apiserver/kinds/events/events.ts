import { pathSegmentProblems } from "../../../api/names.ts";
import { expectType } from "../../../api/resource-type.ts";
import { type Event, Events } from "../../../api/types/core-v1.ts";
import { type Event as NewerEvent, Events as NewerEvents } from "../../../api/types/events-v1.ts";
import { ageOf, type Column, nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { toCoreEvent, toNewerEvent } from "./conversion.ts";
import { validateCoreEvent, validateNewerEvent } from "./validation.ts";

const REFERENCE_FIELDS = ["kind", "namespace", "name", "uid", "apiVersion", "resourceVersion", "fieldPath"] as const;

function firstSeen(event: Event, nowMs: number): string {
  return ageOf(event.firstTimestamp ?? event.eventTime, nowMs);
}

function lastSeen(event: Event, nowMs: number): string {
  if (event.series) return ageOf(event.series.lastObservedTime, nowMs);
  return event.lastTimestamp ? ageOf(event.lastTimestamp, nowMs) : firstSeen(event, nowMs);
}

function subjectOf({ involvedObject: { kind = "", name } }: Event): string {
  return name ? `${kind.toLowerCase()}/${name}` : kind.toLowerCase();
}

function componentOf({ source, reportingComponent }: Event): string {
  return source?.component || reportingComponent || "";
}

function sourceOf(event: Event): string {
  const instance = event.source?.host || event.reportingInstance;
  return instance ? `${componentOf(event)}, ${instance}` : componentOf(event);
}

const columns: readonly Column<Event>[] = [
  { name: "Last Seen", description: "The time since it last happened.", cell: lastSeen },
  { name: "Type", description: "Normal or Warning.", cell: ({ type }) => type ?? "" },
  { name: "Reason", description: "What happened, in one word.", cell: ({ reason }) => reason ?? "" },
  { name: "Object", description: "What it happened to.", cell: subjectOf },
  {
    name: "Subobject",
    priority: 1,
    description: "The part of the object, such as a container.",
    cell: ({ involvedObject }) => involvedObject.fieldPath ?? "",
  },
  { name: "Source", priority: 1, description: "Who reported it.", cell: sourceOf },
  { name: "Message", description: "What happened, in full.", cell: ({ message }) => message?.trim() ?? "" },
  { name: "First Seen", priority: 1, description: "The time since it first happened.", cell: firstSeen },
  {
    name: "Count",
    priority: 1,
    description: "How often it has happened.",
    cell: ({ series, count }) => (series ? (series.count ?? 0) : (count ?? 1)),
  },
  { ...nameColumn, priority: 1 },
];

export const coreEvents: Resource = defineResource<Event>({
  type: Events,
  createsOnUpdate: true,
  nameProblems: pathSegmentProblems,
  validate: validateCoreEvent,
  selectable: {
    ...Object.fromEntries(
      REFERENCE_FIELDS.map((field) => [`involvedObject.${field}`, (event: Event) => event.involvedObject[field] ?? ""]),
    ),
    reason: ({ reason }) => reason ?? "",
    reportingComponent: ({ reportingComponent }) => reportingComponent ?? "",
    source: componentOf,
    type: ({ type }) => type ?? "",
  },
  columns,
});

export const newerEvents: Resource = defineResource<NewerEvent>({
  type: NewerEvents,
  storedAs: Events,
  conversion: {
    toStored: toCoreEvent,
    fromStored: (stored) => stored.map((event) => toNewerEvent(expectType(Events, event))),
  },
  createsOnUpdate: true,
  validate: (event, previous) => validateNewerEvent(toCoreEvent(event), previous && toCoreEvent(previous)),
  selectable: {
    ...Object.fromEntries(
      REFERENCE_FIELDS.map((field) => [`regarding.${field}`, (event: NewerEvent) => event.regarding?.[field] ?? ""]),
    ),
    reason: ({ reason }) => reason ?? "",
    reportingController: ({ reportingController }) => reportingController ?? "",
    type: ({ type }) => type ?? "",
  },
  columns: columns.map((column) => ({ ...column, cell: (event, nowMs) => column.cell(toCoreEvent(event), nowMs) })),
});
