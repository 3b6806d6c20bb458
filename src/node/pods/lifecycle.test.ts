import { expect, test } from "vitest";
import { conditionOf, container, simulate, startTestNode, statusOf } from "../../../test/support/node.ts";
import { ConfigMaps, Nodes, Secrets } from "../../api/types/core-v1.ts";

const annotate = (settings) => ({ metadata: { annotations: simulate(settings) } });
const sidecar = (name, more = {}) => container(name, { restartPolicy: "Always", ...more });

test("a pod becomes Ready with an address of its own, and is gone as soon as it is deleted", async () => {
  const node = await startTestNode();
  const [a, b] = [await node.run("a"), await node.run("b")];
  expect(a.status).toMatchObject({ phase: "Running", qosClass: "BestEffort", observedGeneration: 1 });
  expect(a.status.conditions.map(({ type, status }) => `${type}=${status}`)).toEqual(
    ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"].map(
      (type) => `${type}=True`,
    ),
  );
  expect(a.status.podIP).not.toBe(b.status.podIP);
  expect((await node.eventsOf("a")).map((line) => line.split(":")[0])).toEqual(["Pulled", "Created", "Started"]);
  expect((await node.after(600_000, "a")).metadata.resourceVersion).toBe(a.metadata.resourceVersion);
  expect(await node.remove("a")).toBeUndefined();
});

test("init containers run in order, a sidecar holds them until it has started, and it ends with the app", async () => {
  const node = await startTestNode();
  const startupProbe = { tcpSocket: { port: 80 }, initialDelaySeconds: 5 };
  const initContainers = [container("first"), sidecar("proxy", { startupProbe }), container("second")];
  const script = simulate({ "run-time.first": "10s", "run-time": "20s" });
  const states = (pod) => ["first", "proxy", "second", "main"].map((name) => Object.keys(statusOf(pod, name).state)[0]);

  const pod = await node.run("app", { initContainers, restartPolicy: "Never" }, script);
  expect([pod.status.phase, ...states(pod)]).toEqual(["Pending", "running", "waiting", "waiting", "waiting"]);
  expect(conditionOf(pod, "Initialized").message).toBe("containers with incomplete status: [first proxy second]");
  expect(states(await node.after(14_000, "app"))).toEqual(["terminated", "running", "waiting", "waiting"]);
  expect(states(await node.after(1000, "app"))).toEqual(["terminated", "running", "terminated", "running"]);
  const done = await node.after(20_000, "app");
  expect([done.status.phase, ...new Set(states(done))]).toEqual(["Succeeded", "terminated"]);
  expect(conditionOf(done, "Ready")).toMatchObject({ status: "False", reason: "PodCompleted" });
});

test("the restart policy and the exit code decide how a pod ends", async () => {
  const node = await startTestNode();
  const cases = [
    ["Never", "0", "Succeeded", 0],
    ["Never", "3", "Failed", 0],
    ["OnFailure", "0", "Succeeded", 0],
    ["OnFailure", "3", "Running", 1],
    ["Always", "0", "Running", 1],
  ];
  for (const [index, [restartPolicy, code]] of cases.entries()) {
    const pod = await node.run(`p${index}`, { restartPolicy }, simulate({ "exit-code": code }));
    expect([restartPolicy, code, pod.status.phase, statusOf(pod).restartCount]).toEqual(cases[index]);
  }
  const initContainers = [container("setup")];
  const failed = await node.run(
    "init",
    { restartPolicy: "Never", initContainers },
    simulate({ "exit-code.setup": "1" }),
  );
  expect([failed.status.phase, statusOf(failed).state.waiting.reason]).toEqual(["Failed", "PodInitializing"]);
});

test("restarts back off from 10 seconds, doubling, and a long run starts the count afresh", async () => {
  const node = await startTestNode();
  const crashing = await node.run("app", {}, simulate({ "exit-code": "2" }));
  expect(statusOf(crashing)).toMatchObject({
    restartCount: 1,
    state: { waiting: { reason: "CrashLoopBackOff", message: expect.stringContaining("back-off 10s") } },
    lastState: { terminated: { exitCode: 2, reason: "Error" } },
  });
  const countAfter = async (delayMs) => statusOf(await node.after(delayMs, "app")).restartCount;
  expect([await countAfter(9999), await countAfter(1), await countAfter(19_999), await countAfter(1)]).toEqual([
    1, 2, 2, 3,
  ]);

  await node.patch("app", annotate({ "exit-code": null }));
  expect(await countAfter(40_000 + 600_000)).toBe(4);
  const again = await node.patch("app", annotate({ "exit-code": "1" }));
  expect(statusOf(again)).toMatchObject({
    restartCount: 5,
    state: { waiting: { message: expect.stringContaining("10s") } },
  });
});

test("readiness waits for the probe's delay, follows the script and honours readiness gates", async () => {
  const node = await startTestNode();
  const readinessProbe = { tcpSocket: { port: 80 }, initialDelaySeconds: 7 };
  const readinessGates = [{ conditionType: "example.com/routed" }];
  const reason = (pod) => conditionOf(pod, "Ready").reason;
  await node.run("app", { containers: [container("main", { readinessProbe })], readinessGates });
  expect(reason(await node.after(6999, "app"))).toBe("ContainersNotReady");
  expect(reason(await node.after(1, "app"))).toBe("ReadinessGatesNotReady");
  const conditions = [{ type: "example.com/routed", status: "True" }];
  expect(conditionOf(await node.patch("app", { status: { conditions } }, "status"), "Ready").status).toBe("True");
  expect(reason(await node.patch("app", annotate({ ready: "false" })))).toBe("ContainersNotReady");
});

test("termination runs preStop, then stops the app, then the sidecars from last to first", async () => {
  const node = await startTestNode();
  const containers = [container("main", { lifecycle: { preStop: { sleep: { seconds: 3 } } } })];
  const script = simulate({ "stop-time": "1s", "stop-time.one": "5s", "stop-time.two": "1s" });
  const running = (pod) => ["one", "two", "main"].filter((name) => statusOf(pod, name).state.running);
  await node.run("app", { containers, initContainers: [sidecar("one"), sidecar("two")] }, script);
  await node.remove("app");
  expect(running(await node.after(3999, "app"))).toEqual(["one", "two", "main"]);
  expect(running(await node.after(1, "app"))).toEqual(["one", "two"]);
  expect(running(await node.after(1000, "app"))).toEqual(["one"]);
  expect(await node.after(5000, "app")).toBeUndefined();
});

test("a container is killed when its grace period ends, and a second delete shortens that", async () => {
  const node = await startTestNode();
  await node.run("app", { terminationGracePeriodSeconds: 600 }, simulate({ "stop-time": "1h" }));
  await node.patch("app", { metadata: { finalizers: ["example.com/keep"] } });
  await node.remove("app");
  await node.remove("app", 5);
  expect((await node.after(4999, "app")).status.phase).toBe("Running");
  const killed = await node.after(1, "app");
  expect([killed.status.phase, statusOf(killed).state.terminated.exitCode]).toEqual(["Failed", 137]);
});

test("a pod fails at its active deadline", async () => {
  const node = await startTestNode();
  await node.run("app", { activeDeadlineSeconds: 30 });
  expect((await node.after(29_999, "app")).status.phase).toBe("Running");
  expect((await node.after(1, "app")).status).toMatchObject({ phase: "Failed", reason: "DeadlineExceeded" });
});

test("a failed pull backs off, and a new image or an ephemeral container starts at once", async () => {
  const node = await startTestNode();
  const reason = (pod) => statusOf(pod).state.waiting?.reason;
  expect(reason(await node.run("app", {}, simulate({ "pull-failure": "true" })))).toBe("ErrImagePull");
  expect(reason(await node.after(5000, "app"))).toBe("ImagePullBackOff");
  expect((await node.patch("app", annotate({ "pull-failure": null }))).status.phase).toBe("Running");

  const image = "127.0.0.1:5000/app:2";
  const changed = await node.patch("app", { spec: { containers: [{ name: "main", image }] } });
  expect(statusOf(changed)).toMatchObject({ image, restartCount: 1, ready: true });
  const ephemeralContainers = [container("debug", { targetContainerName: "main" })];
  const debugged = await node.patch("app", { spec: { ephemeralContainers } }, "ephemeralcontainers");
  expect(statusOf(debugged, "debug").state.running).toBeDefined();
  expect(reason(await node.run("typo", { containers: [container("main", { image: "No Such" })] }))).toBe(
    "InvalidImageName",
  );
});

test("a required Secret or key holds the pod, with a reason, until it appears", async () => {
  const node = await startTestNode();
  const env = [{ name: "A", valueFrom: { configMapKeyRef: { name: "settings", key: "a" } } }];
  const containers = [container("main", { env, volumeMounts: [{ name: "login", mountPath: "/login" }] })];
  await node.run("app", { containers, volumes: [{ name: "login", secret: { secretName: "login" } }] });
  expect(await node.eventsOf("app")).toEqual([expect.stringMatching(/^FailedMount: .*secret "login" not found/)]);
  await node.client.create(Secrets, { metadata: node.ref("login") });
  expect(statusOf(await node.find("app")).state.waiting).toEqual({
    reason: "CreateContainerConfigError",
    message: 'configmap "settings" not found',
  });
  await node.client.create(ConfigMaps, { metadata: node.ref("settings"), data: { a: "1" } });
  expect((await node.find("app")).status.phase).toBe("Running");
});

test("a resize is applied in place, restarts only if asked to, and waits for room", async () => {
  const node = await startTestNode();
  const sized = (cpu, more = {}) => ({
    containers: [container("main", { resources: { requests: { cpu } }, ...more })],
  });
  const resize = (name, cpu) => node.patch(name, { spec: sized(cpu) }, "resize");
  const summary = (pod) => [
    statusOf(pod).resources.requests.cpu,
    statusOf(pod).restartCount,
    conditionOf(pod, "PodResizePending")?.reason,
  ];
  await node.run("app", sized("1"));
  await node.run("other", sized("1", { resizePolicy: [{ resourceName: "cpu", restartPolicy: "RestartContainer" }] }));
  expect(summary(await resize("app", "2"))).toEqual(["2", 0, undefined]);
  expect(summary(await resize("other", "20"))).toEqual(["20", 1, undefined]);
  expect(summary(await resize("app", "99"))).toEqual(["2", 0, "Infeasible"]);
  expect(summary(await resize("app", "30"))).toEqual(["2", 0, "Deferred"]);
  await node.remove("other");
  expect(summary(await node.find("app"))).toEqual(["30", 0, undefined]);
});

test("a full node rejects an ordinary pod, and preempts for a critical one", async () => {
  const node = await startTestNode();
  const body = { status: { capacity: { "example.com/slot": "1" } } };
  await node.client.patch(Nodes, { name: "node-1" }, { type: "merge", body }, { subresource: "status" });
  const containers = [container("main", { resources: { limits: { "example.com/slot": "1" } } })];
  await node.run("bystander");
  await node.run("holder", { containers }, simulate({ "stop-time": "3s" }));
  expect((await node.run("ordinary", { containers })).status).toMatchObject({
    phase: "Failed",
    reason: "OutOfexample.com/slot",
  });

  const critical = await node.run("critical", { containers, priorityClassName: "system-node-critical" });
  expect(critical.status.phase).toBe("Pending");
  expect((await node.after(3000, "critical")).status.phase).toBe("Running");
  const holder = await node.find("holder");
  expect([holder.status.reason, conditionOf(holder, "DisruptionTarget").reason]).toEqual([
    "Preempting",
    "TerminationByKubelet",
  ]);
  expect((await node.find("bystander")).status.phase).toBe("Running");
});

test("an annotation that makes no sense is reported", async () => {
  const node = await startTestNode();
  await node.run("app", {}, simulate({ "run-time": "soon" }));
  expect(await node.eventsOf("app")).toContainEqual(expect.stringMatching(/^Unsupported: .*"soon" is not a valid/));
});

test("a pod that has long been waiting for a volume is gone as soon as it is deleted", async () => {
  const node = await startTestNode();
  const containers = [container("main", { volumeMounts: [{ name: "login", mountPath: "/login" }] })];
  await node.run("app", { containers, volumes: [{ name: "login", secret: { secretName: "login" } }] });
  await node.clock.advance(70_000);
  expect(await node.remove("app")).toBeUndefined();
});
