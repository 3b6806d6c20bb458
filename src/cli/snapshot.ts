import type { Command } from "commander";
import type { SnapshotPlace } from "../cluster/snapshots.ts";
import { withExamples } from "./connect.ts";
import { addStoreFlags } from "./server-flags.ts";

async function save(file: string, flags: SnapshotPlace): Promise<void> {
  const { saveSnapshot } = await import("../cluster/snapshots.ts");
  const bytes = await saveSnapshot(file, flags);
  console.log(`Saved ${file} (${bytes} bytes). It holds the cluster's keys and Secrets, so keep it safe.`);
}

async function restore(file: string, flags: SnapshotPlace): Promise<void> {
  const { restoreSnapshot } = await import("../cluster/snapshots.ts");
  console.log(`Restored ${await restoreSnapshot(file, flags)} objects from ${file}.`);
}

export function addSnapshotCommand(program: Command): void {
  const snapshot = program.command("snapshot").description("Back up and restore a cluster or a hub");
  const saving = addStoreFlags(snapshot.command("save <file>"), "cluster")
    .description("Write a consistent copy of a running or stopped cluster")
    .option("--kubeconfig <file>", "ask this server instead of reading a data directory or etcd")
    .option("--context <name>", "the context in that kubeconfig")
    .action(save);
  withExamples(saving, [
    "flotilla snapshot save nightly.snapshot",
    "flotilla snapshot save hub.snapshot --kubeconfig hub.conf",
  ]);
  const restoring = addStoreFlags(snapshot.command("restore <file>"), "cluster")
    .description("Fill a new data directory or etcd prefix from a snapshot")
    .action(restore);
  withExamples(restoring, [
    "flotilla snapshot restore nightly.snapshot --data-dir ./restored",
    "flotilla snapshot restore nightly.snapshot --store etcd://10.0.0.1:2379",
  ]);
}
