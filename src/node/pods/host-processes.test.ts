import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { scratchDirectory } from "../../../test/support/cluster.ts";
import { conditionOf, startTestNode, statusOf } from "../../../test/support/node.ts";
import { ConfigMaps } from "../../api/types/core-v1.ts";
import { systemClock } from "../../environment/clock.ts";

const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 20 });
const shell = (script, more = {}) => ({ name: "main", image: "host", command: ["sh", "-c", script], ...more });
const startNode = (options = {}) =>
  startTestNode({ clock: systemClock, nodeOptions: { runtime: "process" }, ...options });
const untilPhase = (node, name, phase) =>
  eventually(async () => {
    const pod = await node.find(name);
    expect(pod.status.phase).toBe(phase);
    return pod;
  });

test("a process gets its variables and live volumes, leaves a last message, and no files once deleted", async () => {
  const node = await startNode();
  await node.client.create(ConfigMaps, { metadata: node.ref("settings"), data: { colour: "red" } });
  const script = `until grep -q blue config/colour; do sleep 0.02; done
    test -s var/run/secrets/kubernetes.io/serviceaccount/token && echo "$COLOUR, then blue" >dev/termination-log`;
  const env = [{ name: "COLOUR", valueFrom: { configMapKeyRef: { name: "settings", key: "colour" } } }];
  await node.run("app", {
    restartPolicy: "Never",
    containers: [shell(script, { env, volumeMounts: [{ name: "config", mountPath: "/config" }] })],
    volumes: [{ name: "config", configMap: { name: "settings" } }],
  });
  await untilPhase(node, "app", "Running");
  await node.client.patch(ConfigMaps, node.ref("settings"), { type: "merge", body: { data: { colour: "blue" } } });
  expect(statusOf(await untilPhase(node, "app", "Succeeded")).state.terminated.message).toBe("red, then blue\n");

  await node.remove("app");
  for (const name of ["pods", "memory", "logs"]) {
    await eventually(async () => expect(await readdir(join(node.dataDir, "nodes/node-1", name))).toEqual([]));
  }
});

test("probes and hooks act on a process, and a volume that cannot be had is explained", async () => {
  const node = await startNode();
  const story = join(await scratchDirectory(), "story");
  const tell = (word) => ({ exec: { command: ["sh", "-c", `echo ${word} >>${story}`] } });
  const probe = (script) => ({
    exec: { command: ["sh", "-c", script] },
    periodSeconds: 1,
    timeoutSeconds: 20,
    failureThreshold: 1,
  });
  const lifecycle = { postStart: tell("postStart"), preStop: tell("preStop") };
  const probes = {
    readinessProbe: probe(`grep -q postStart ${story}`),
    livenessProbe: probe(`! test -e ${story}.sick`),
  };
  await node.run("app", { restartPolicy: "Never", containers: [shell("exec sleep 600", { lifecycle, ...probes })] });
  await node.run("remote", {
    containers: [shell("true", { volumeMounts: [{ name: "share", mountPath: "/share" }] })],
    volumes: [{ name: "share", nfs: { server: "127.0.0.1", path: "/" } }],
  });
  await eventually(async () => expect(conditionOf(await node.find("app"), "Ready")?.status).toBe("True"));
  await writeFile(`${story}.sick`, "");
  await untilPhase(node, "app", "Failed");
  expect(await readFile(story, "utf8")).toBe("postStart\npreStop\n");
  expect(await node.eventsOf("app")).toContain("Killing: Container main failed liveness probe");
  expect(await node.eventsOf("remote")).toEqual([expect.stringContaining("nfs volumes are not supported")]);
});

test("processes stop with the cluster, and count one restart when it starts again", async () => {
  const options = { dataDir: await scratchDirectory(), store: "embedded" };
  const first = await startNode(options);
  await first.run("app", { containers: [shell("exec sleep 600")] });
  await untilPhase(first, "app", "Running");
  await first.stop();
  const second = await startNode(options);
  expect(statusOf(await second.find("app"))).not.toMatchObject({ restartCount: 0, ready: true });
  await eventually(async () =>
    expect(statusOf(await second.find("app"))).toMatchObject({ restartCount: 1, ready: true }),
  );
});
