/**
 * Bugs that the simulation must catch, one to a component. `run.mjs --plant NAME` replaces `right` with `wrong` in
 * `file` as it loads. `scenario` is where to look, and `symptom` what the failure must say.
 */
export const PLANTED_BUGS = {
  "scheduler-reserves-nothing": {
    file: "src/scheduler/loop.ts",
    right: "this.#state.placePod(pod, placement.nodeName);",
    wrong: "",
    scenario: "cluster",
    symptom: /is over-committed/,
  },
  "rollout-counts-unready-pods": {
    file: "src/controllers/workloads/sets.ts",
    right: "set.status?.availableReplicas ?? 0",
    wrong: "set.status?.replicas ?? 0",
    scenario: "cluster",
    symptom: /left Deployment .* available pods/,
  },
  "watch-resumes-with-a-gap": {
    file: "src/apiserver/pipeline/watch.ts",
    right: "collection.eventsAfter(fromRevision).forEach(receive)",
    wrong: "collection.eventsAfter(fromRevision).slice(1).forEach(receive)",
    scenario: "cluster",
    symptom: /no convergence|may have|over-committed/,
  },
  "agent-confirms-deletion-early": {
    file: "src/node/pods/status-writer.ts",
    right: "isReleased && deletionTimestamp",
    wrong: "deletionTimestamp",
    scenario: "cluster",
    symptom: /two live pods/,
  },
  "hub-breaks-before-it-makes": {
    file: "src/fleet/scheduling/handover.ts",
    right: "readiness.replacing(name)",
    wrong: "targetOf(name)",
    scenario: "fleet",
    symptom: /left the fleet \d+ ready replicas/,
  },
  "stage-does-not-settle": {
    file: "src/fleet/rollouts/progress.ts",
    right: "settleMs > 0 && nowMs < dueMs",
    wrong: "false",
    scenario: "staged",
    symptom: /before it had settled/,
  },
  "failback-does-not-wait": {
    file: "src/fleet/failback.ts",
    right: "Math.max(absence.sinceMs, watchingSinceMs) + waitMsOf(absence, binding)",
    wrong: "absence.sinceMs",
    scenario: "staged",
    symptom: /failed back .* after only/,
  },
};
