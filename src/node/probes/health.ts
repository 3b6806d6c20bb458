export type ProbeKind = "startup" | "liveness" | "readiness";

/** What the probes have found out about a container's current run. */
export type Health = {
  readonly isStarted: boolean;
  readonly isReady: boolean;
  readonly failedProbe?: "startup" | "liveness";
};

export const NOT_STARTED: Health = { isStarted: false, isReady: false };
const STARTED: Health = { isStarted: true, isReady: false };
const READY: Health = { isStarted: true, isReady: true };

export function healthOf(isStarted: boolean, isReady: boolean): Health {
  if (!isStarted) return NOT_STARTED;
  return isReady ? READY : STARTED;
}
