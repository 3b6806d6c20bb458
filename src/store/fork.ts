import type { Environment } from "../environment/environment.ts";
import { LocalStore } from "./local-store.ts";
import type { SnapshotContent } from "./snapshot-format.ts";
import type { Store } from "./store.ts";

/** A memory store that starts from another's state. Entries never change, so the two share them and nothing is copied. */
export function forkStore(
  { revision, objects }: SnapshotContent,
  environment: Pick<Environment, "clock" | "log">,
): Store {
  const nothing = (): Promise<void> => Promise.resolve();
  return new LocalStore(environment, { revision, read: () => objects, write: nothing, close: nothing });
}
