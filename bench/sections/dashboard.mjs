// How busy the dashboard's page is with 5,000 pods: as it opens, and as it is scrolled during rollouts.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { FLOTILLA, scratchDirectory, startFlotilla, stopper, withServer } from "../servers.mjs";
import { table } from "../table.mjs";
import { inParallel, percentile, until } from "../timing.mjs";
import { deployment } from "../workloads.mjs";

const [WORKLOADS, REPLICAS, NODES] = [50, 100, 70];
const WORKLOADS_ROLLED = 5;
const DEPLOYMENTS = "/apis/apps/v1/namespaces/default/deployments";
const podSpec = (version) => ({ containers: [{ name: "web", image: `127.0.0.1:5000/web:${version}` }] });

async function isSettled(api) {
  const { items } = await api.get(DEPLOYMENTS);
  return items.every(
    ({ metadata, status }) =>
      status.observedGeneration === metadata.generation &&
      [status.replicas, status.updatedReplicas, status.readyReplicas].every((count) => count === REPLICAS),
  );
}

async function rollOut(api, version) {
  const patch = { spec: { template: { spec: podSpec(version) } } };
  await inParallel(WORKLOADS_ROLLED, 4, (i) =>
    api.send("PATCH", `${DEPLOYMENTS}/d-${i}`, patch, "application/merge-patch+json"),
  );
  await until("the rollouts", () => isSettled(api), 900, 500);
}

async function linkFor({ kubeconfig }) {
  const child = spawn(process.execPath, [FLOTILLA, "dashboard", "--kubeconfig", kubeconfig]);
  const exited = once(child, "exit");
  stopper(scratchDirectory(), () => {
    child.kill();
    return exited;
  });
  for await (const line of createInterface(child.stdout)) if (line.startsWith("http://")) return line;
  throw new Error("flotilla dashboard printed no link");
}

/** The CPU time of each task of the page's main thread, in milliseconds. */
async function tasksDuring(browser, page, work) {
  await browser.startTracing(page, { categories: ["disabled-by-default-devtools.timeline"] });
  await work();
  const { traceEvents } = JSON.parse(await browser.stopTracing());
  const threads = traceEvents.filter(({ args }) => args?.name === "CrRendererMain").map(({ tid }) => tid);
  const tasks = traceEvents.filter(({ name, tid, tdur }) => name === "RunTask" && tdur && threads.includes(tid));
  // Most tasks do next to nothing, and would flatter the percentiles.
  return tasks.map(({ tdur }) => tdur / 1000).filter((ms) => ms >= 1);
}

async function scrollDuring(page, work) {
  let isWorking = true;
  const working = work.finally(() => (isWorking = false));
  await page.mouse.move(500, 500);
  for (let step = 0; isWorking; step++) {
    await page.mouse.wheel(0, step % 40 < 20 ? 120 : -120);
    await page.waitForTimeout(100);
  }
  await working;
}

export function dashboard() {
  return withServer(startFlotilla("up", "--runtime", "simulated", "--nodes", String(NODES)), async (server) => {
    const { api } = server;
    await inParallel(WORKLOADS, 4, (i) => api.send("POST", DEPLOYMENTS, deployment(`d-${i}`, REPLICAS, podSpec(0))));
    await until("the pods", () => isSettled(api), 900, 500);

    const { chromium } = await import("playwright-core");
    const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
    const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
    stopper(scratchDirectory(), () => browser.close());
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    page.setDefaultTimeout(120_000);
    const link = await linkFor(server);

    const rows = [];
    async function measure(name, work) {
      const tasks = await tasksDuring(browser, page, work);
      assert.ok(tasks.length > 0, "the trace has no tasks");
      const elements = await page.evaluate(() => document.querySelectorAll("*").length);
      rows.push([name, ...[0.5, 0.95, 1].map((fraction) => percentile(tasks, fraction)), elements]);
    }
    await measure("Opening", async () => {
      await page.goto(link);
      await page.locator("nav a", { hasText: "Pods 5,000" }).waitFor();
    });
    for (const view of ["Cluster", "Pods"]) {
      await page.locator("nav a", { hasText: view }).click();
      await measure(`Scrolling the ${view} view`, () => scrollDuring(page, rollOut(api, view.toLowerCase())));
    }
    return table(["", "Median task (ms)", "95th percentile", "Longest", "Elements"], rows);
  });
}
