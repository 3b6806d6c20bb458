/** The core group and events.k8s.io serve the same Events, under different field names. The core form is stored. */
import { type Event, Events } from "../../../api/types/core-v1.ts";
import { type Event as NewerEvent, Events as NewerEvents } from "../../../api/types/events-v1.ts";

export function toCoreEvent(event: NewerEvent): Event {
  const { series } = event;
  return {
    kind: Events.kind,
    apiVersion: Events.apiVersion,
    metadata: event.metadata,
    involvedObject: event.regarding ?? {},
    reason: event.reason,
    message: event.note,
    source: event.deprecatedSource,
    firstTimestamp: event.deprecatedFirstTimestamp,
    lastTimestamp: event.deprecatedLastTimestamp,
    count: event.deprecatedCount,
    type: event.type,
    eventTime: event.eventTime,
    series: series && { count: series.count || undefined, lastObservedTime: series.lastObservedTime },
    action: event.action,
    related: event.related,
    reportingComponent: event.reportingController ?? "",
    reportingInstance: event.reportingInstance ?? "",
  };
}

export function toNewerEvent(event: Event): NewerEvent {
  const { series } = event;
  return {
    kind: NewerEvents.kind,
    apiVersion: NewerEvents.apiVersion,
    metadata: event.metadata,
    eventTime: event.eventTime ?? null,
    series: series && { count: series.count ?? 0, lastObservedTime: series.lastObservedTime ?? "" },
    reportingController: event.reportingComponent || undefined,
    reportingInstance: event.reportingInstance || undefined,
    action: event.action,
    reason: event.reason,
    regarding: event.involvedObject,
    related: event.related,
    note: event.message,
    type: event.type,
    deprecatedSource: event.source,
    deprecatedFirstTimestamp: event.firstTimestamp,
    deprecatedLastTimestamp: event.lastTimestamp,
    deprecatedCount: event.count,
  };
}
