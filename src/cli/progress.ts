/** Shows what a command is doing. It goes to standard error, so that standard output holds only the result. */
export type Progress = { show(message: string): void; stop(): void };

/** Whether each message of progress replaces the one before. */
export function isLiveTerminal(): boolean {
  return process.stderr.isTTY && process.env.TERM !== "dumb";
}

/** A spinner on a terminal, and one line for each message elsewhere. */
export async function startProgress(): Promise<Progress> {
  const output = process.stderr;
  if (!isLiveTerminal()) return { show: (message) => console.error(message), stop() {} };
  const { spinner } = await import("@clack/prompts");
  const indicator = spinner({ output, indicator: "timer", withGuide: false });
  let isSpinning = false;
  // The spinner takes Ctrl-C for itself and exits with 0, which a script would take for success.
  const markInterrupted = (): void => {
    process.exitCode = 130;
  };
  return {
    show(message) {
      if (isSpinning) return indicator.message(message);
      isSpinning = true;
      process.once("exit", markInterrupted);
      indicator.start(message);
    },
    stop() {
      process.off("exit", markInterrupted);
      if (isSpinning) indicator.clear();
    },
  };
}
