import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { scratchDirectory, stopper, supportScript } from "../servers.mjs";
import { comparison, formatNumber } from "../table.mjs";
import { medians } from "../timing.mjs";

const ADDRESS = "172.30.0.1";
const ON_HOST = fileURLToPath(new URL("real-pods-on-host.mjs", import.meta.url));

const FIGURES = {
  readyMs: { label: "Real pod, create to Ready, ms", target: 3 },
  goneMs: { label: "Real pod, delete to gone, ms", target: 4 },
};

/** Each side gets a throwaway host, whose end is the end of every process and container on it. */
async function measure(side) {
  const dir = scratchDirectory();
  const host = spawn(supportScript("host"), ["boot", dir, "node-1", ADDRESS], { stdio: ["pipe", "pipe", "inherit"] });
  const ended = once(host, "exit");
  const stop = stopper(dir, () => {
    host.stdin.end();
    return ended;
  });
  await Promise.race([once(host.stdout, "data"), ended]);
  if (host.exitCode !== null) throw new Error("the throwaway host did not start");
  const command = ["enter", dir, process.execPath, ON_HOST, side, ADDRESS];
  const { stdout } = await promisify(execFile)(supportScript("host"), command, {
    env: { ...process.env, TMPDIR: dir },
  });
  await stop();
  return JSON.parse(stdout);
}

/** Pods on containerd, under Flotilla's node agent and under the kubelet. */
export async function realPods({ rounds, alone }) {
  const sides = alone ? ["flotilla"] : ["flotilla", "kubernetes"];
  const [flotilla, kubernetes] = await medians(rounds, ...sides.map((side) => () => measure(side)));
  const start = `\`up\` with containerd was usable after ${formatNumber(flotilla.startMs)} ms.`;
  return `${comparison(FIGURES, flotilla, kubernetes)}\n\n${start}`;
}
