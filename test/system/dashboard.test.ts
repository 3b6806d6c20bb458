import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Clusters } from "../../src/api/fleet/cluster.ts";
import { PropagationPolicies } from "../../src/api/fleet/policy.ts";
import { RolloutPolicies, StagedRollouts } from "../../src/api/fleet/rollout.ts";
import { Deployments } from "../../src/api/types/apps-v1.ts";
import { Events, Nodes, Pods } from "../../src/api/types/core-v1.ts";
import { loadKubeconfig } from "../../src/client/kubeconfig.ts";
import { memberClient } from "../../src/operations/hub.ts";
import { startCli } from "../support/cli.ts";
import { accountToken } from "../support/dashboard.ts";
import { evenly } from "../support/fleet.ts";
import { changeSpec, changeTemplate, named, workload } from "../support/workloads.ts";
import { useChromium } from "./support/browser.ts";
import { startFlotilla, startServer } from "./support/flotilla.ts";

const LINK = /^http:\/\/127\.0\.0\.1:\d+\/#token=\S+$/m;
const visit = useChromium();
const soon = (read) => expect.poll(read, { timeout: 30_000 });
const shows = (place, text) => place.getByText(text).first().waitFor();
const boats = (page, mark, lane) => page.locator(`${lane ? `[data-lane="${lane}"]` : ".berth"} [data-mark="${mark}"]`);
const imageOf = async (client) => (await client.get(Deployments, named("web"))).spec.template.spec.containers[0].image;

/** Presses an action's button, confirms it, and waits for the outcome. */
async function act(page, name, outcome) {
  await page.getByRole("button", { name }).first().click();
  await page.getByRole("dialog").locator("[type=submit]").click();
  await shows(page, outcome);
}

test("a link signs one browser in, and the cluster can be followed and operated by keyboard alone", async () => {
  const { client, printed } = await startFlotilla("--nodes", "2");
  const [link] = await printed(LINK);
  const page = await visit(link, { colorScheme: "dark" });
  const press = (key) => page.keyboard.press(key);
  await shows(page, "No workloads to show");
  expect(page.url()).not.toContain("token");
  await shows(await visit(link), "This link has already been used.");
  await page.goto(link);
  await shows(page, "No workloads to show");

  await client.create(Deployments, workload("api", { replicas: 1 }));
  await client.create(Deployments, workload("web", { replicas: 2 }));
  await soon(() => boats(page, "ready").count()).toBe(3);
  await press("j");
  await press("Enter");
  const details = page.getByRole("complementary", { name: "Deployment web" });
  await shows(details, "2 of 2 ready");
  await press("s");
  await page.getByLabel("Replicas").waitFor();
  await page.keyboard.type("4\n");
  await soon(() => boats(page, "ready").count()).toBe(5);

  await changeTemplate(client, Deployments, "web", { image: "app:2", simulate: { "pull-failure": "true" } });
  await shows(page, "web needs attention");
  await shows(details.getByRole("region", { name: "Why" }), /ErrImagePull|ImagePullBackOff/);
  expect(await boats(page, "old").count()).toBeGreaterThan(0);
  await press("r");
  await shows(page, "Roll back web to revision 1");
  await press("Enter");
  await shows(page, "All is well");
  expect(await imageOf(client)).toBe("127.0.0.1:5000/app:1");

  await press("Escape");
  await soon(() => page.locator(":focus").getAttribute("aria-label")).toBe("Workloads");
  await press("3");
  await page.getByRole("listbox", { name: "Nodes" }).waitFor();
  await press("/");
  await page.keyboard.type("node-2\n");
  await soon(() => page.getByRole("listbox").getByRole("option").count()).toBe(1);
  await press("Enter");
  for (const [verb, unschedulable] of [
    ["Cordon", true],
    ["Uncordon", undefined],
  ]) {
    await page.getByRole("button", { name: `${verb} node-2` }).waitFor();
    await press("c");
    await page.getByRole("dialog").waitFor();
    await press("Enter");
    await shows(page, `${verb}ed node/node-2.`);
    expect((await client.get(Nodes, { name: "node-2" })).spec.unschedulable).toBe(unschedulable);
  }

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const dark = await background();
  await press("t");
  expect(await background()).not.toBe(dark);

  await page.getByRole("button", { name: "Sign out" }).click();
  await shows(page, "Your session has ended.");
});

test("object text and a followed log stay text, and a long list draws only what is in sight", async () => {
  const { client, printed } = await startFlotilla("--nodes", "1", "--runtime", "process");
  const markup = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script>`;
  const script = `let line = 0; setInterval(() => console.log(++line, process.argv[1]), 100)`;
  const containers = [{ name: "main", image: "host", command: [process.execPath, "-e", script, markup] }];
  await client.create(Pods, { metadata: named("chatty"), spec: { containers } });
  await client.create(Deployments, workload("web", { replicas: 0 }, { image: "<b>bold<b>" }));
  const involvedObject = { kind: "Pod", ...named("chatty") };
  const event = { involvedObject, type: "Warning", reason: "<i>Odd</i>", message: markup };
  await Promise.all(
    Array.from({ length: 200 }, (_, n) => client.create(Events, { metadata: named(`e${n}`), ...event })),
  );

  const page = await visit((await printed(LINK))[0]);
  await shows(page, "<b>bold<b>");
  await page.getByRole("link", { name: "Events" }).click();
  await shows(page.getByRole("listbox", { name: "Events" }), markup);
  expect(await page.getByRole("listbox").getByRole("option").count()).toBeLessThan(50);
  await page.getByRole("listbox").press("End");
  await soon(async () => Number(await page.locator(".cursor").getAttribute("aria-posinset"))).toBeGreaterThan(199);

  await page.getByRole("link", { name: "Pods" }).click();
  await page.getByRole("listbox", { name: "Pods" }).getByText("chatty").click();
  const log = () => page.getByLabel("Log of main").inputValue();
  await soon(log).toContain(`1 ${markup}`);
  const { length } = await log();
  await soon(async () => (await log()).length).toBeGreaterThan(length);
  expect(await page.locator("body :is(img, script, b, i)").count()).toBe(0);
  expect(await page.title()).toBe("flotilla · Flotilla");
});

test("flotilla dashboard acts as the kubeconfig's user, and shows a viewer each refusal", async () => {
  const { client, kubeconfig, output } = await startFlotilla("--no-dashboard");
  await client.create(Deployments, workload("web", { replicas: 2_000_000_000, paused: true }));
  const rules = [
    { apiGroups: ["", "apps", "batch", "apps.openshift.io"], resources: ["*"], verbs: ["get", "list", "watch"] },
  ];
  const token = await accountToken(client, "viewer", rules, "default");
  const { server, caCertificate } = (await loadKubeconfig({ kubeconfig })).connection;
  const file = join(kubeconfig, "../viewer");
  const content = {
    "current-context": "viewer",
    contexts: [{ name: "viewer", context: { cluster: "test", user: "viewer" } }],
    clusters: [{ name: "test", cluster: { server, "certificate-authority-data": btoa(caCertificate) } }],
    users: [{ name: "viewer", user: { token } }],
  };
  await writeFile(file, JSON.stringify(content));
  const dashboard = startCli(["dashboard", "--kubeconfig", file]);

  const page = await visit((await dashboard.printed(LINK))[0]);
  await shows(page, /You may not see deployments/);
  await page.getByLabel("Namespace").fill("default");
  await page.keyboard.press("Enter");
  await shows(page, "You may not see nodes.");
  await shows(page, "2,000,000,000 not yet created");
  await page.getByRole("listbox").getByText("web", { exact: true }).click();
  await act(page, "Scale web", /Not allowed: .*default:viewer" cannot update resource "deployments\/scale"/);
  expect(output.stdout).not.toMatch(LINK);

  expect((await dashboard.stop()).code).toBe(0);
  await shows(page, "The dashboard's server does not answer.");
});

test("on a hub it shows each member's replicas, and approves, rolls back and cordons", async () => {
  const { client: hub, printed } = await startServer("hub", "--members", "eu,us", "--nodes", "1");
  const resourceSelectors = [{ apiVersion: "apps/v1", kind: "Deployment", name: "web" }];
  const stages = [
    { name: "canary", clusters: { clusterNames: ["eu"] } },
    { name: "rest", approval: true },
  ];
  const placement = evenly("eu", "us");
  await hub.create(RolloutPolicies, { metadata: named("web"), spec: { resourceSelectors, stages } });
  await hub.create(PropagationPolicies, { metadata: named("web"), spec: { resourceSelectors, placement } });
  await hub.create(Deployments, workload("web", { replicas: 4 }));
  const page = await visit((await printed(LINK))[0]);
  const counts = () => Promise.all([boats(page, "ready", "eu"), boats(page, "old", "us")].map((each) => each.count()));
  const images = () => Promise.all(["eu", "us"].map((name) => imageOf(memberClient(hub, name))));
  const phase = async () => (await hub.find(StagedRollouts, named("web-deployment")))?.status?.phase;
  await soon(counts).toEqual([2, 0]);
  await soon(phase).toBe("Complete");

  await changeTemplate(hub, Deployments, "web", { image: "app:2" });
  await shows(page, "web is waiting for approval");
  await soon(counts).toEqual([2, 2]);
  await page.setViewportSize({ width: 400, height: 800 });
  await soon(() => page.locator(".list").evaluate((list) => list.scrollWidth - list.clientWidth)).toBe(0);
  await act(page, "Approve stage rest of web", "Approved stage rest of deployment/web.");
  await soon(images).toEqual(["127.0.0.1:5000/app:2", "127.0.0.1:5000/app:2"]);
  await soon(phase).toBe("Complete");
  await shows(page, "All is well");
  await page.setViewportSize({ width: 1440, height: 900 });

  await changeTemplate(hub, Deployments, "web", { image: "app:3" });
  await shows(page, "web is waiting for approval");
  await act(page, "Roll back web", "back to its last good revision.");
  await soon(images).toEqual(["127.0.0.1:5000/app:2", "127.0.0.1:5000/app:2"]);
  await shows(page, "Rolled back: ");

  await page.locator(".lane-heading", { hasText: /^us/ }).click();
  await act(page, "Cordon us", "Cordoned cluster/us.");
  expect((await hub.get(Clusters, { name: "us" })).spec.taints).toHaveLength(1);
  await changeSpec(hub, Deployments, "web", { replicas: 6 });
  await soon(() => boats(page, "ready", "eu").count()).toBe(4);
  await act(page, "Uncordon us", "Uncordoned cluster/us.");
  expect((await hub.get(Clusters, { name: "us" })).spec.taints ?? []).toEqual([]);

  await boats(page, "ready", "us").first().click();
  await soon(() => page.getByLabel("Log of main").inputValue()).toContain("simulated");
});
