import type { Command } from "commander";
import type { RolloutPhase } from "../api/fleet/rollout.ts";
import type { RolloutReport } from "../operations/fleet/rollout-report.ts";
import { addClusterFlags, type ClusterFlags, operate, withExamples } from "./connect.ts";
import { durationMs } from "./flags.ts";
import { isLiveTerminal } from "./progress.ts";

type StatusFlags = ClusterFlags & { readonly watch: boolean; readonly timeout?: number };
type AnswerFlags = ClusterFlags & { readonly revision?: string };

/** Only a complete rollout may let `flotilla rollout status && ...` go on. */
function exitCodeOf({ phase, failure }: { readonly phase: RolloutPhase; readonly failure?: string }): number {
  if (phase === "Complete") return 0;
  return failure === undefined ? 2 : 1;
}

async function status(target: string, flags: StatusFlags): Promise<void> {
  const { rolloutStatus } = await import("../operations/fleet/rollout-status.ts");
  const { adviceOn, formatReport } = await import("../operations/fleet/rollout-report.ts");
  const result = await operate(
    flags,
    ({ client, onProgress, ...common }) => {
      const redraw = (report: RolloutReport): void => onProgress(`\n${formatReport(report)}`);
      const display = isLiveTerminal() ? { onReport: redraw } : { onProgress };
      return rolloutStatus(client, { ...common, ...display, target, watch: flags.watch, timeoutMs: flags.timeout });
    },
    (report) => [formatReport(report), adviceOn(report, flags.namespace)].filter(Boolean).join("\n"),
  );
  process.exitCode = exitCodeOf(result);
}

function outcome(text: string, { dryRun }: AnswerFlags): string {
  return dryRun ? `${text} (dry run)` : text;
}

async function approve(target: string, flags: AnswerFlags): Promise<void> {
  const { approveRollout } = await import("../operations/fleet/rollout.ts");
  await operate(
    flags,
    ({ client, namespace }) => approveRollout(client, { ...flags, namespace, target }),
    (result) => outcome(`${result.target} approved: revision ${result.revision} goes on`, flags),
  );
}

async function abort(target: string, flags: AnswerFlags): Promise<void> {
  const { abortRollout } = await import("../operations/fleet/rollout.ts");
  await operate(
    flags,
    ({ client, namespace }) => abortRollout(client, { ...flags, namespace, target }),
    (result) =>
      outcome(`${result.target} aborted: every cluster returns to revision ${result.lastGoodRevision}`, flags),
  );
}

function answerCommand(rollout: Command, name: string, description: string): Command {
  const command = rollout
    .command(`${name} <kind/name>`)
    .description(description)
    .option("--revision <name>", "refuse unless this is the revision being rolled out");
  return withExamples(addClusterFlags(command, { writes: true }), [
    `flotilla rollout ${name} deployment/web -n shop`,
    `flotilla rollout ${name} deployment/web --revision 5d41402abc`,
  ]);
}

export function addRolloutCommand(program: Command): void {
  const rollout = program.command("rollout").description("Follow, approve or abort a staged rollout across a fleet");
  withExamples(rollout, ["flotilla rollout status deployment/web", "flotilla rollout approve deployment/web"]);

  const following = rollout
    .command("status <kind/name>")
    .summary("Show each cluster's progress, until the rollout ends or needs you")
    .description(
      "Show each cluster's progress, until the rollout ends or needs you. " +
        "Exits with 0 if it is complete, 1 if it has failed, and 2 if it is unfinished, as when it awaits approval",
    )
    .option("--no-watch", "print the present state and exit")
    .option("--timeout <duration>", "give up after this long (default: no limit)", durationMs)
    .action(status);
  withExamples(addClusterFlags(following), [
    "flotilla rollout status deployment/web -n shop",
    "flotilla rollout status deployment/web --no-watch -o json",
  ]);

  answerCommand(rollout, "approve", "Start the stage that waits for approval, or resume a paused change").action(
    approve,
  );
  answerCommand(rollout, "abort", "Return every cluster to the last good revision").action(abort);
}
