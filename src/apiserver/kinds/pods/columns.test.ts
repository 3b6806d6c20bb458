import { expect, test } from "vitest";
import { podColumns } from "./columns.ts";

const NOW = "2030-01-01T00:05:00Z";
const spec = {
  initContainers: [{ name: "init" }, { name: "sidecar", restartPolicy: "Always" }],
  containers: [{ name: "a" }, { name: "b" }],
};
const status = (name, state, fields = {}) => ({ name, state, restartCount: 0, ready: false, ...fields });
const running = (name) => status(name, { running: {} }, { ready: true, started: true });
const completed = (name, fields) => status(name, { terminated: { exitCode: 0, reason: "Completed" } }, fields);
const initialized = [completed("init", { restartCount: 7 }), running("sidecar")];
const crashing = status(
  "b",
  { waiting: { reason: "CrashLoopBackOff" } },
  { restartCount: 3, lastState: { terminated: { finishedAt: "2030-01-01T00:04:30Z" } } },
);

test.each([
  { want: ["0/3", "Pending", "0"] },
  { want: ["0/3", "SchedulingGated", "0"], conditions: [{ type: "PodScheduled", reason: "SchedulingGated" }] },
  { want: ["0/3", "Init:1/2", "0"], init: [completed("init"), status("sidecar", { running: {} })] },
  { want: ["0/3", "Init:Signal:9", "0"], init: [status("init", { terminated: { exitCode: 137, signal: 9 } })] },
  { want: ["3/3", "Running", "0"], phase: "Running", init: initialized, containers: [running("a"), running("b")] },
  { want: ["2/3", "CrashLoopBackOff", "3 (30s ago)"], init: initialized, containers: [running("a"), crashing] },
  { want: ["2/3", "NotReady", "0"], init: initialized, containers: [completed("a"), running("b")] },
  { want: ["0/3", "Terminating", "0"], deletionTimestamp: NOW },
  {
    want: ["0/3", "Completed", "0"],
    deletionTimestamp: NOW,
    phase: "Succeeded",
    containers: [completed("a"), completed("b")],
  },
])("a pod is shown as $want", ({ want, phase = "Pending", conditions, init, containers, deletionTimestamp }) => {
  const pod = {
    metadata: { deletionTimestamp },
    spec,
    status: { phase, conditions, initContainerStatuses: init, containerStatuses: containers },
  };
  expect(podColumns.slice(1, 4).map((column) => column.cell(pod, Date.parse(NOW)))).toEqual(want);
});
