import { expect, test } from "vitest";
import { VirtualClock } from "../../environment/virtual-clock.ts";
import { NOT_STARTED } from "./health.ts";
import { PodProbes } from "./pod-probes.ts";

/** Probes a program that answers from `upAtSeconds` on, until the first verdict or for two minutes. */
async function firstVerdict(kind, settings, upAtSeconds) {
  const clock = new VirtualClock();
  const startedAtMs = clock.nowMs();
  const seconds = () => (clock.nowMs() - startedAtMs) / 1000;
  const spec = { name: "main", [`${kind}Probe`]: { exec: { command: ["check"] }, ...settings } };
  const slot = { role: "app", spec, health: NOT_STARTED, current: { id: "1", state: "running", startedAtMs } };
  const runtime = { execSync: async () => ({ exitCode: seconds() >= upAtSeconds ? 0 : 1, output: "" }) };
  const outcome = { verdict: "none", warnings: 0 };
  const context = { clock, runtime, record: () => outcome.warnings++ };
  const probes = new PodProbes({ context, state: { slots: [slot] } }, () => {
    outcome.verdict = `${slot.health.failedProbe ? "killed" : "passed"} at ${seconds()}`;
    probes.close();
  });
  probes.sync();
  await clock.advance(120_000);
  probes.close();
  return outcome;
}

const NEVER = Number.POSITIVE_INFINITY;
test.each([
  ["startup", { periodSeconds: 10, failureThreshold: 3 }, 29, "passed at 30", 2],
  ["startup", { periodSeconds: 10, failureThreshold: 3 }, NEVER, "killed at 30", 3],
  ["startup", { periodSeconds: 10, initialDelaySeconds: 15, failureThreshold: 2 }, NEVER, "killed at 25", 2],
  ["readiness", { periodSeconds: 30 }, 0, "passed at 0", 0],
  ["readiness", { periodSeconds: 30 }, 1, "passed at 1.75", 0],
  ["readiness", { periodSeconds: 30, initialDelaySeconds: 5 }, 0, "passed at 5", 0],
  ["readiness", { periodSeconds: 30, successThreshold: 2 }, 0, "passed at 30", 0],
  ["liveness", { periodSeconds: 10, failureThreshold: 1 }, 9, "none", 0],
  ["liveness", { periodSeconds: 10, failureThreshold: 1 }, NEVER, "killed at 10", 1],
  ["liveness", { periodSeconds: 5, initialDelaySeconds: 20 }, NEVER, "killed at 30", 3],
])("a %s probe with %o, of a program that is up after %d s: %s", async (kind, settings, upAt, verdict, warnings) => {
  expect(await firstVerdict(kind, settings, upAt)).toEqual({ verdict, warnings });
});
