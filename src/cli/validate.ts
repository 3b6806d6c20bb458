import type { Command } from "commander";
import type { Expectations, ValidateResult } from "../operations/validate/verdict.ts";
import { counted } from "../operations/wording.ts";
import { addClusterFlags, type ClusterFlags, operate, withExamples } from "./connect.ts";
import { durationMs, wholeNumber } from "./flags.ts";

type ValidateFlags = ClusterFlags & Expectations & { readonly timeout?: number };

const EXIT_CODES = { healthy: 0, broken: 1, usable: 2 } as const;

function linesOf(subject: string, { verdict, problems, notes, nodes, members }: ValidateResult): string[] {
  const healthy = nodes.filter(({ problem }) => problem === undefined);
  const size = members ? counted(members.length, "member") : counted(healthy.length, "healthy node");
  const details = [
    ...problems,
    ...nodes.flatMap(({ name, problem }) => (problem === undefined ? [] : `${name}: ${problem}`)),
    ...notes.map((note) => `note: ${note}`),
    ...(members ?? []).flatMap((member) => linesOf(member.name, member)),
  ];
  return [`${subject} is ${verdict}, with ${size}.`, ...details.map((line) => `  ${line}`)];
}

async function run(flags: ValidateFlags): Promise<void> {
  const { validate } = await import("../operations/validate/validate.ts");
  const { verdict } = await operate(
    flags,
    ({ client, ...common }) => validate(client, { ...flags, ...common, timeoutMs: flags.timeout }),
    (result) => linesOf(result.members ? "The fleet" : "The cluster", result).join("\n"),
  );
  process.exitCode = EXIT_CODES[verdict];
}

function names(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...text.split(",").map((name) => name.trim())].filter(Boolean);
}

export function addValidateCommand(program: Command): void {
  const command = program
    .command("validate")
    .summary("Check a cluster's control plane and nodes, or those of every member of a fleet")
    .description(
      "Check a cluster's control plane and nodes, or those of every member of a fleet. " +
        "Exits with 0 if it is healthy, 2 if it is usable with tolerated nodes missing, and 1 if it is broken.",
    )
    .option("--nodes <count>", "wait for this many healthy nodes (default: all, and at least one)", wholeNumber())
    .option("--node-names <a,b>", "wait for each of these nodes", names)
    .option("--allow-not-ready <count>", "count as usable with this many nodes missing (default: 0)", wholeNumber())
    .option("--timeout <duration>", "how long to wait for health; 0 sets no limit (default: 1m)", durationMs)
    .action(run);
  withExamples(addClusterFlags(command), [
    "flotilla validate",
    "flotilla validate --nodes 50 --allow-not-ready 2 --timeout 10m",
    "flotilla validate --node-names gpu-1,gpu-2 -o json",
  ]);
}
