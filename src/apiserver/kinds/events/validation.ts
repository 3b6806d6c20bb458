import { qualifiedNameProblems } from "../../../api/names.ts";
import type { Event } from "../../../api/types/core-v1.ts";
import { deepEqual } from "../../../api/values.ts";
import { type FieldErrors, invalidIf, present, unchanged, VALID, wellFormed } from "../validation/fields.ts";

const MAX_FIELD_LENGTH = 128;
const MAX_NOTE_LENGTH = 1024;
const WRONG_NAMESPACE = "does not match event.namespace";

/** Each field that events.k8s.io will not let an update change: all but `series`. */
const FIXED_FIELDS = [
  "involvedObject",
  "reason",
  "message",
  "source",
  "firstTimestamp",
  "lastTimestamp",
  "count",
  "type",
  "eventTime",
  "action",
  "related",
  "reportingInstance",
] as const;

function atMost(path: string, text: string | undefined, maxLength: number): FieldErrors {
  return invalidIf(Buffer.byteLength(text ?? "") > maxLength, path, "", `can have at most ${maxLength} characters`);
}

/** The rules stay lenient for old clients, unless the Event has an `eventTime`, as newer clients give it. */
function validateCommonFields(event: Event, reporterPath: string): FieldErrors {
  const { namespace } = event.metadata;
  const subjectNamespace = event.involvedObject.namespace ?? "";
  const misplaced = (isWrong: boolean): FieldErrors =>
    invalidIf(isWrong, "involvedObject.namespace", subjectNamespace, WRONG_NAMESPACE);
  if (!event.eventTime) return misplaced(namespace !== (subjectNamespace || "default"));
  return [
    ...misplaced(subjectNamespace === "" && namespace !== "default" && namespace !== "kube-system"),
    ...present(reporterPath, event.reportingComponent),
    ...wellFormed(reporterPath, event.reportingComponent ?? "", qualifiedNameProblems),
    ...(["reportingInstance", "action", "reason"] as const).flatMap((field) => [
      ...present(field, event[field]),
      ...atMost(field, event[field], MAX_FIELD_LENGTH),
    ]),
    ...atMost("message", event.message, MAX_NOTE_LENGTH),
  ];
}

export function validateCoreEvent(event: Event): FieldErrors {
  return validateCommonFields(event, "reportingComponent");
}

function validateSeries({ series }: Event): FieldErrors {
  if (series === undefined) return VALID;
  return [
    ...invalidIf((series.count ?? 0) < 2, "series.count", "", "should be at least 2"),
    ...present("series.lastObservedTime", series.lastObservedTime),
  ];
}

function validateCreation(event: Event): FieldErrors {
  const { type = "", source } = event;
  const unset = (path: string, value: unknown): FieldErrors => invalidIf(Boolean(value), path, "", "needs to be unset");
  return [
    ...validateSeries(event),
    ...present("eventTime", event.eventTime),
    ...invalidIf(type !== "Normal" && type !== "Warning", "type", "", `has invalid value: ${type}`),
    ...unset("firstTimestamp", event.firstTimestamp),
    ...unset("lastTimestamp", event.lastTimestamp),
    ...unset("count", event.count),
    ...unset("source", source?.component || source?.host),
  ];
}

/** The stricter rules of events.k8s.io, which Kubernetes reports under the core group's field names. */
export function validateNewerEvent(event: Event, previous: Event | undefined): FieldErrors {
  const common = validateCommonFields(event, "reportingController");
  if (previous === undefined) return [...common, ...validateCreation(event)];
  return [
    ...common,
    ...(deepEqual(event.series, previous.series) ? VALID : validateSeries(event)),
    ...FIXED_FIELDS.flatMap((field) => unchanged(field, event[field], previous[field])),
    ...unchanged("reportingController", event.reportingComponent, previous.reportingComponent),
  ];
}
