import { systemCodeOf } from "../../environment/errors.ts";

/** Signals a process, or with a negative id a process group, unless it has already ended. */
export function sendSignal(id: number, signal: NodeJS.Signals): void {
  // To the kernel, 0 and -1 mean our own group and every process.
  if (!Number.isInteger(id) || Math.abs(id) <= 1) throw new RangeError(`${id} is not a process that Flotilla started`);
  try {
    process.kill(id, signal);
  } catch (error) {
    // macOS answers EPERM for a group in which only zombies are left.
    if (systemCodeOf(error) !== "ESRCH" && systemCodeOf(error) !== "EPERM") throw error;
  }
}
