// Times small GETs from a thread of their own, so that the work of the loading client is not counted in them.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { connect, readKubeconfig } from "./api.mjs";
import { percentile, seconds } from "./timing.mjs";

const EVERY_MS = 20;

/** Gives a function that ends the timing and resolves to its figures. */
export function timeSmallGets(kubeconfig) {
  const worker = new Worker(new URL(import.meta.url), { workerData: kubeconfig });
  const answer = once(worker, "message");
  // If the server goes away, the section fails by itself and never asks.
  answer.catch(() => {});
  return async () => {
    worker.postMessage("stop");
    const [timesMs] = await answer;
    return { getP99Ms: percentile(timesMs, 0.99), slowestGetMs: percentile(timesMs, 1) };
  };
}

if (!isMainThread) {
  const api = connect(readKubeconfig(workerData));
  // A refusal counts as the wait that it asks for.
  const get = () =>
    api.send("GET", "/api/v1/namespaces/default").catch((error) => {
      if (error.status !== 429) throw error;
      return sleep(1000).then(get);
    });
  let isOver = false;
  parentPort.once("message", () => {
    isOver = true;
  });
  await get();
  // Each is sent on time, answered or not: waiting for the last would count a long stall only once.
  const times = [];
  while (!isOver) {
    times.push(seconds(get));
    await sleep(EVERY_MS);
  }
  parentPort.postMessage((await Promise.all(times)).map((time) => time * 1000));
  api.close();
}
