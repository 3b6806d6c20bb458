import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { eventually, FLOTILLA, type Host, REGISTRY, startFlotilla, startHost } from "./support/host.ts";

// The examples of docs/safe-changes.md, with real pods, while clients call their Service without a pause.

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));
let host: Host;
let cluster: Awaited<ReturnType<typeof startFlotilla>>;

beforeAll(async () => {
  host = await startHost();
});
afterAll(() => host.stop());

const flotilla = (...args) => host.sh('"$@"', ...FLOTILLA, ...args, "--kubeconfig", cluster.kubeconfig);

function using(flags) {
  beforeAll(async () => {
    cluster = await startFlotilla(host, flags);
  });
  afterAll(() => cluster.stop());
}

/** Resolves once only the present revision has pods, so that every old one has been seen to stop. */
async function settled(name) {
  await cluster.kubectl("rollout", "status", `deployment/${name}`, "--timeout=90s");
  const { spec } = await cluster.kubectl.get("deployment", name);
  await eventually(async () =>
    expect((await cluster.kubectl.get("pods", "-l", `app=${name}`)).items).toHaveLength(spec.replicas),
  );
}

async function applyExample(file, name) {
  await cluster.kubectl("apply", "-f", pathOf(`../../examples/${file}`));
  await settled(name);
}

/** Follows every change to a workload's pods. The function that it gives stops, and says how few were ever ready. */
async function watchReadiness(name, replicas) {
  const ready = '{.object.status.conditions[?(@.type=="Ready")].status}';
  const format = `jsonpath={.type},{.object.metadata.name},${ready},{.object.metadata.deletionTimestamp}{"\\n"}`;
  const watch = cluster.kubectl.start([
    "get",
    "pods",
    "-l",
    `app=${name}`,
    "-w",
    "--output-watch-events",
    "-o",
    format,
  ]);
  await once(watch.child.stdout, "data");
  return async () => {
    const serving = new Set();
    const counts = (await watch.kill()).stdout
      .trim()
      .split("\n")
      .map((line) => {
        const [type, pod, status, deletedAt] = line.split(",");
        if (type !== "DELETED" && status === "True" && !deletedAt) serving.add(pod);
        else serving.delete(pod);
        return serving.size;
      });
    // The first lines list the pods that were there already.
    return Math.min(...counts.slice(replicas));
  };
}

/** Makes the change under load, expects no request to fail and no replica to be missing, and gives the different answers that came. */
async function answersDuring(name, change) {
  const { spec } = await cluster.kubectl.get("service", name);
  const { replicas } = (await cluster.kubectl.get("deployment", name)).spec;
  const fewestReady = await watchReadiness(name, replicas);
  const caller = host.start([process.execPath, pathOf("support/caller.mjs"), `http://${spec.clusterIP}:8080/`]);
  await once(caller.child.stderr, "data");
  try {
    await change();
    await settled(name);
  } finally {
    caller.child.stdin.end();
  }
  const { answers, failures } = JSON.parse((await caller.done).stdout);
  console.info(`${name}: ${Object.values(answers).reduce((a, b) => a + b)} answers, ${failures.length} failures`);
  expect(failures).toEqual([]);
  // With at most three replicas, the default of 25% unavailable rounds down to none.
  expect(await fewestReady()).toBe(replicas);
  return Object.keys(answers).sort();
}

async function setBadImage(name) {
  await cluster.kubectl("set", "image", `deployment/${name}`, `web=${REGISTRY}/typo:1`);
  await eventually(async () =>
    expect(await cluster.kubectl("events", `--for=deployment/${name}`)).toContain("RolledBack"),
  );
}

describe("on the process runtime", () => {
  using(["--runtime", "process", "--nodes", "2"]);

  test("a rolling update fails no request", async () => {
    await applyExample("auto-rollback.yaml", "shop");
    const answers = await answersDuring("shop", async () => {
      for (const reply of ["v2", "v3", "v4"]) {
        await cluster.kubectl("set", "env", "deployment/shop", `REPLY=${reply}`);
        await settled("shop");
      }
    });
    expect(answers).toEqual(["open", "v2", "v3", "v4"]);
  });

  test("a bad image is rolled back, and fails no request", async () => {
    await applyExample("auto-rollback.yaml", "shop");
    expect(await answersDuring("shop", () => setBadImage("shop"))).toEqual(["open"]);
    expect(await flotilla("why", "deployment/shop")).toMatch(/was rolled back, because .* cannot pull its image/);
    await cluster.kubectl("delete", "deployment/shop");
  });

  test("a change of configuration reaches the pods, and fails no request", async () => {
    await applyExample("restart-on-config-change.yaml", "greeter");
    const change = () => cluster.kubectl("patch", "configmap/greeter", "-p", '{"data":{"greeting":"Ahoy"}}');
    expect(await answersDuring("greeter", change)).toEqual(["Ahoy", "Hello"]);
    expect(await flotilla("why", "deployment/greeter")).toContain("the data of configmap/greeter changed");
    await cluster.kubectl("delete", "deployment/greeter");
  });

  test("a drain moves a lone replica, and fails no request", async () => {
    await applyExample("drain.yaml", "solo");
    const [{ spec }] = (await cluster.kubectl.get("pods", "-l", "app=solo")).items;
    const drain = () => flotilla("drain", `node/${spec.nodeName}`);
    expect(await answersDuring("solo", drain)).toEqual(["node-1", "node-2"]);
  });
});

describe("on containerd", () => {
  using([]);
  // On SIGTERM it stops accepting at once, and finishes the requests that it has.
  const serve = "echo $VERSION >/tmp/index.html; httpd -f -p 8080 -h /tmp & trap 'kill $!; sleep 1; exit' TERM; wait";
  const container = {
    name: "web",
    image: `${REGISTRY}/busybox:1`,
    command: ["sh", "-c", serve],
    env: [{ name: "VERSION", value: "v1" }],
    readinessProbe: { httpGet: { port: 8080 }, periodSeconds: 1 },
  };

  test("a rolling update and a rolled-back image fail no request", async () => {
    const labels = { app: "web" };
    const template = { metadata: { labels }, spec: { containers: [container] } };
    await cluster.kubectl.apply({
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name: "web", annotations: { "flotilla.dev/auto-rollback": "true" } },
      spec: { replicas: 3, selector: { matchLabels: labels }, template },
    });
    await cluster.kubectl("expose", "deployment/web", "--port=8080");
    await settled("web");
    const update = () => cluster.kubectl("set", "env", "deployment/web", "VERSION=v2");
    expect(await answersDuring("web", update)).toEqual(["v1", "v2"]);
    expect(await answersDuring("web", () => setBadImage("web"))).toEqual(["v2"]);
  });
});
