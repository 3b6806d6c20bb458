import { buffer } from "node:stream/consumers";
import { type Command, Option } from "commander";
import { UserError } from "../environment/errors.ts";
import type { RollingUpdateOptions } from "../operations/rolling-update/request.ts";
import type { RollingUpdateResult } from "../operations/rolling-update/rolling-update.ts";
import { counted } from "../operations/wording.ts";
import { addClusterFlags, operate, withExamples } from "./connect.ts";
import { addWaitFlags, type WaitFlags } from "./wait.ts";

type Flags = WaitFlags & Omit<RollingUpdateOptions, "name"> & { readonly filename?: string };

async function readOneManifest(path: string): Promise<object> {
  const { parseManifests, readManifests } = await import("../operations/manifests.ts");
  const reading = path === "-" ? parseManifests(await buffer(process.stdin), "standard input") : readManifests(path);
  const [manifest, ...others] = await reading;
  if (manifest && others.length === 0) return manifest.object;
  throw new UserError(`${path} must hold exactly one object: the new ReplicationController.`);
}

function describe({ outcome, name, replicas }: RollingUpdateResult, isDryRun = false): string {
  if (outcome === "unchanged") return `Nothing to do: ${name} is up to date.`;
  const size = counted(replicas, "pod");
  if (isDryRun) return `Would ${outcome === "updated" ? "update" : "roll back"} to ${name}, with ${size}.`;
  return `${outcome === "updated" ? "Updated" : "Rolled back"}: ${name} has ${size}.`;
}

async function run(name: string, newName: string | undefined, flags: Flags): Promise<void> {
  const { rollingUpdate } = await import("../operations/rolling-update/rolling-update.ts");
  const manifest = flags.filename === undefined ? undefined : await readOneManifest(flags.filename);
  const options = { ...flags, name, newName, manifest, settleMs: flags.settle, timeoutMs: flags.timeout };
  await operate(
    flags,
    ({ client, ...common }) => rollingUpdate(client, { ...options, ...common }),
    (result) => describe(result, flags.dryRun),
  );
}

export function addRollingUpdateCommand(program: Command): void {
  const cleanup = new Option(
    "--cleanup <mode>",
    "delete the old controller (default with two names), give the new one its name too (default with one), or keep both",
  );
  const command = program
    .command("rolling-update <old> [new]")
    .description("Replace one ReplicationController by another, a few pods at a time. Repeat it to resume")
    .option("--image <image>", "the new image")
    .option("--container <name>", "whose image to change, if there are several containers")
    .option("-f, --filename <file>", "the new controller's manifest, or - for standard input")
    .option("--rollback", "return to the old controller")
    .option("--max-surge <count|percent>", "how many extra pods there may be (default: 1)")
    .option("--max-unavailable <count|percent>", "how many pods may be missing (default: 0)")
    .option("--deployment-label-key <key>", "the label that tells old pods from new (default: deployment)")
    .addOption(cleanup.choices(["delete", "rename", "preserve"]))
    .action(run);
  withExamples(addClusterFlags(addWaitFlags(command, "give up if one step takes this long"), { writes: true }), [
    "flotilla rolling-update web --image web:2 --settle 10s",
    "flotilla rolling-update web-v1 -f web-v2.yaml --max-surge 25% --cleanup preserve",
    "flotilla rolling-update web --rollback",
  ]);
}
