import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import {
  eventually,
  FLOTILLA,
  type Host,
  REGISTRY,
  SANDBOX_IMAGE,
  shellPod,
  startFlotilla,
  startHost,
  startKubernetes,
} from "./support/host.ts";

const IDLE = "trap exit TERM; sleep 3600 & wait";

let host: Host;
beforeAll(async () => {
  host = await startHost();
});
afterAll(() => host?.stop());

async function up(flags = [], dataDir = undefined) {
  const cluster = await startFlotilla(host, flags, dataDir);
  onTestFinished(() => cluster.stop());
  return { ...cluster, root: `${cluster.dataDir}/nodes/node-1` };
}

const mainOf = async (kubectl, name) => (await kubectl.get("pod", name)).status.containerStatuses[0];
const exec = (kubectl, target, script) => kubectl("exec", ...target.split(" "), "--", "sh", "-c", script);
const mountsUnder = (path) => host.sh('grep -F " $1" /proc/self/mountinfo || true', path);

test("a root on a private mount is made shared, so that mounts propagate, and is unmounted on exit", async () => {
  const disk = `${host.dir}/private`;
  await host.sh('mkdir "$1"; mount --bind "$1" "$1"; mount --make-private "$1"', disk);
  const { kubectl, root, stop } = await up([], `${disk}/data`);
  const using = (name, mountPropagation, more = {}) => ({
    ...shellPod("", IDLE).spec.containers[0],
    name,
    volumeMounts: [{ name: "scratch", mountPath: "/scratch", mountPropagation }],
    ...more,
  });
  const containers = [
    using("mounter", "Bidirectional", { securityContext: { privileged: true } }),
    using("follower", "HostToContainer"),
  ];
  await kubectl.apply(shellPod("app", "", { spec: { containers, volumes: [{ name: "scratch", emptyDir: {} }] } }));
  await kubectl.ready("app");
  await exec(
    kubectl,
    "app -c mounter",
    "mkdir /scratch/disk; mount -t tmpfs tmpfs /scratch/disk; touch /scratch/disk/file",
  );
  expect(await exec(kubectl, "app -c follower", "ls /scratch/disk")).toBe("file");
  expect((await stop()).code).toBe(0);
  expect(await mountsUnder(root)).toBe("");
});

test.each([
  ["a crash", [], "SIGKILL"],
  ["a stop with --keep-pods", ["--keep-pods"], "SIGTERM"],
])("after %s, containers are adopted, and what belongs to a pod that has gone is cleared", async (_, flags, signal) => {
  const staticPodDir = `${host.dir}/static-${signal}`;
  const writeStatic = 'mkdir "$1"; echo "$2" >"$1/old.json"';
  await host.sh(writeStatic, staticPodDir, JSON.stringify(shellPod("old", "sleep 4242")));
  const first = await up([...flags, "--static-pod-dir", staticPodDir]);
  const volumes = [{ name: "config", configMap: { name: "settings" } }];
  const container = { volumeMounts: [{ name: "config", mountPath: "/config" }] };
  await first.kubectl("create", "configmap", "settings", "--from-literal=colour=red");
  await first.kubectl.apply(
    shellPod("app", "until [ -e /tmp/end ]; do sleep 0.2; done", { container, spec: { volumes } }),
  );
  await Promise.all([first.kubectl.ready("app"), eventually(() => first.kubectl.ready("old-node-1"))]);
  const before = await first.kubectl.get("pod", "app");
  await first.stop(signal);
  const countSleepers = () =>
    host.sh("grep -alx 4242 -z /proc/[0-9]*/cmdline 2>/dev/null | xargs -r grep -alzx sleep | wc -l");
  expect(await countSleepers()).toBe("1");
  await host.sh('rm "$1/old.json"', staticPodDir);

  const { kubectl, root } = await up(["--static-pod-dir", staticPodDir], first.dataDir);
  await kubectl("patch", "configmap", "settings", "-p", '{"data":{"colour":"blue"}}');
  await eventually(async () => expect(await exec(kubectl, "app", "cat /config/colour")).toBe("blue"));
  expect((await kubectl.get("pod", "app")).status).toEqual(before.status);
  await eventually(async () => {
    expect(await kubectl("get", "pods", "-o", "name")).toBe("pod/app");
    expect(await host.sh('ls "$1/pods"', root)).toBe(before.metadata.uid);
    expect(await countSleepers()).toBe("0");
  });
  await kubectl.attempt(["exec", "app", "--", "touch", "/tmp/end"]);
  await eventually(async () => expect((await mainOf(kubectl, "app")).restartCount).toBe(1));
});

test("only the last two runs of a container are kept, with their logs, and none once the pod has gone", async () => {
  const { kubectl, root } = await up();
  await kubectl.apply(shellPod("app", IDLE));
  // A new image replaces the container at once, where a second crash would wait out a back-off.
  for (const [index, image] of ["web:1", "web:2"].entries()) {
    await eventually(async () =>
      expect(await mainOf(kubectl, "app")).toMatchObject({ restartCount: index, ready: true }),
    );
    await kubectl("set", "image", "pod/app", `main=${REGISTRY}/${image}`);
  }
  const listKept = `find "$1/logs" -type f -printf '%f\\n' | sort
    ls "$1/containerd/data/io.containerd.grpc.v1.cri/containers" | wc -l`;
  await eventually(async () => expect(await host.sh(listKept, root)).toBe("1.log\n2.log\n2"));
  await kubectl("delete", "pod", "app");
  await eventually(async () => expect(await host.sh(listKept, root)).toBe("0"));
});

test("a static pod that does not fit preempts the Burstable pod and spares the Guaranteed one", async () => {
  const staticPodDir = `${host.dir}/static-critical`;
  await host.sh('mkdir "$1"', staticPodDir);
  const { kubectl } = await up(["--static-pod-dir", staticPodDir]);
  const cpu = `${Number((await kubectl.get("node", "node-1")).status.allocatable.cpu) * 400}m`;
  const sized = (name, resources) => shellPod(name, IDLE, { container: { resources } });
  await kubectl.apply(
    sized("guaranteed", { limits: { cpu, memory: "64Mi" } }),
    sized("burstable", { requests: { cpu } }),
  );
  await Promise.all([kubectl.ready("guaranteed"), kubectl.ready("burstable")]);
  await host.sh('echo "$2" >"$1/vital.json"', staticPodDir, JSON.stringify(sized("vital", { requests: { cpu } })));
  await eventually(() => kubectl.ready("vital-node-1"));
  expect((await kubectl.get("pod", "burstable")).status).toMatchObject({ phase: "Failed", reason: "Preempting" });
  expect(await mainOf(kubectl, "guaranteed")).toMatchObject({ ready: true, restartCount: 0 });
});

test("a subPath stays inside its volume, and removing the pod leaves the host's files", async () => {
  const { kubectl, root } = await up();
  const shared = `${host.dir}/shared`;
  await host.sh('mkdir -p "$1/in" "$1-beside"; echo kept >"$1/in/file"; ln -s "$1-beside" "$1/out"', shared);
  const mounting = (name, subPath) =>
    shellPod(name, IDLE, {
      container: { volumeMounts: [{ name: "host", mountPath: "/data", subPath }] },
      spec: { volumes: [{ name: "host", hostPath: { path: shared } }] },
    });
  await kubectl.apply(mounting("inside", "in"), mounting("outside", "out/new"));
  await kubectl.ready("inside");
  expect(await exec(kubectl, "inside", "cat /data/file")).toBe("kept");
  await eventually(async () =>
    expect((await mainOf(kubectl, "outside")).state.waiting.message).toMatch(/leads outside its volume/),
  );
  await kubectl("delete", "pods", "--all");
  await eventually(async () => expect(await host.sh('ls "$1/pods"', root)).toBe(""));
  expect(await host.sh('cat "$1/in/file"; ls "$1-beside"', shared)).toBe("kept");
});

test("a pod gets a memory volume, its hosts file, a new size, a debugger, and a new sandbox when the old one dies", async () => {
  const { kubectl } = await up();
  const container = { resources: { limits: { memory: "64Mi" } }, volumeMounts: [{ name: "fast", mountPath: "/fast" }] };
  const volumes = [{ name: "fast", emptyDir: { medium: "Memory", sizeLimit: "8Mi" } }];
  const hostAliases = [{ ip: "127.0.0.9", hostnames: ["friend"] }];
  await kubectl.apply(shellPod("app", IDLE, { container, spec: { volumes, hostAliases } }));
  await kubectl.ready("app");
  expect(await exec(kubectl, "app", "touch /fast/kept; grep /fast /proc/mounts")).toMatch(/^tmpfs .*size=8192k/);
  expect(await exec(kubectl, "app", "grep friend /etc/hosts")).toBe("127.0.0.9\tfriend");

  const resources = { limits: { memory: "128Mi" } };
  await kubectl(
    "patch",
    "pod",
    "app",
    "--subresource=resize",
    "-p",
    JSON.stringify({ spec: { containers: [{ name: "main", resources }] } }),
  );
  await eventually(async () => expect(await mainOf(kubectl, "app")).toMatchObject({ resources, restartCount: 0 }));
  const readLimit = "cd /sys/fs/cgroup; cat memory.max 2>/dev/null || cat memory/memory.limit_in_bytes";
  expect(await exec(kubectl, "app", readLimit)).toBe(String(128 * 2 ** 20));

  await kubectl(
    "debug",
    "app",
    "--profile=baseline",
    `--image=${REGISTRY}/busybox:1`,
    "--target=main",
    "-c",
    "debug",
    "--",
    "ps",
  );
  await eventually(async () => expect(await kubectl("logs", "app", "-c", "debug")).toContain("sleep 3600"));

  // The container's first process shares its shim with the sandbox's, which is the shim's oldest child.
  const { containerID } = await mainOf(kubectl, "app");
  const killSandbox = `pid=$(grep -l "$1" /proc/[0-9]*/cgroup 2>/dev/null | cut -d/ -f3 | sort -n | head -1)
    shim=$(awk '/^PPid/ { print $2 }' /proc/$pid/status)
    kill -9 $(cat /proc/$shim/task/*/children | xargs -n1 | sort -n | head -1)`;
  await host.sh(killSandbox, containerID.split("://")[1]);
  await eventually(async () => expect(await mainOf(kubectl, "app")).toMatchObject({ restartCount: 1, ready: true }));
  expect(await exec(kubectl, "app", "ls /fast")).toBe("kept");
});

test("volumes can be mounted inside a ConfigMap's, and stay there when it changes", async () => {
  const { kubectl } = await up();
  const settings = (mode) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "app" }, data: { mode } });
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "app" }, stringData: { key: "k" } };
  const volumeMounts = [
    { name: "secret", mountPath: "/conf/tls/private" },
    { name: "settings", mountPath: "/conf/" },
    { name: "secret", mountPath: "/conf/password", subPath: "key" },
  ];
  const volumes = [
    { name: "settings", configMap: { name: "app" } },
    { name: "secret", secret: { secretName: "app" } },
  ];
  await kubectl.apply(settings("a"), secret, shellPod("app", IDLE, { container: { volumeMounts }, spec: { volumes } }));
  await kubectl.ready("app");
  const read = () => exec(kubectl, "app", "cd /conf; cat mode tls/private/key password");
  expect(await read()).toBe("akk");
  await kubectl.apply(settings("b"));
  await eventually(async () => expect(await read()).toBe("bkk"));
});

test("an image behind a login is pulled with the pod's pull secret, and not without it", async () => {
  const guard = `const { createServer, request } = require("node:http");
    createServer((from, to) => {
      const { url, method, headers } = from;
      if (headers.authorization !== "Basic " + btoa("user:secret")) {
        return to.writeHead(401, { "www-authenticate": "Basic realm=test" }).end();
      }
      const relay = (answer) => answer.pipe(to.writeHead(answer.statusCode, answer.headers));
      request("http://${REGISTRY}" + url, { method, headers: { accept: headers.accept } }, relay).end();
    }).listen(5001, "127.0.0.1");`;
  const registry = host.start([process.execPath, "-e", guard]);
  onTestFinished(async () => void (await registry.kill()));
  const { kubectl } = await up();
  const login = ["--docker-server=127.0.0.1:5001", "--docker-username=user", "--docker-password=secret"];
  await kubectl("create", "secret", "docker-registry", "login", ...login);
  const container = { image: "127.0.0.1:5001/busybox:1", imagePullPolicy: "Always" };
  await kubectl.apply(
    shellPod("member", IDLE, { container, spec: { imagePullSecrets: [{ name: "login" }] } }),
    shellPod("stranger", IDLE, { container }),
  );
  await kubectl.ready("member");
  await eventually(async () =>
    expect((await mainOf(kubectl, "stranger")).state.waiting.reason).toBe("ImagePullBackOff"),
  );
});

test("before the node has a pod CIDR a hostNetwork pod runs, and another waits without being rejected", async () => {
  // This control plane hands out no ranges, so the test decides when the node gets one.
  const { kubectl, kubeconfig } = await startKubernetes(host);
  const flags = ["--kubeconfig", kubeconfig, "--data-dir", `${host.dir}/agent`, "--node-ip", host.address];
  const agent = host.start([...FLOTILLA, "agent", ...flags, "--sandbox-image", SANDBOX_IMAGE, "--no-keep-pods"]);
  onTestFinished(async () => void (await agent.kill()));
  const bound = (name, hostNetwork) => shellPod(name, IDLE, { spec: { nodeName: "node-1", hostNetwork } });
  await eventually(() => kubectl.apply(bound("host", true), bound("own", false)));
  await kubectl.ready("host");
  await eventually(async () => expect(await kubectl("events", "--for=pod/own")).toContain("NetworkNotReady"));
  expect((await kubectl.get("pod", "own")).status.phase).toBe("Pending");

  await kubectl("patch", "node", "node-1", "-p", '{"spec":{"podCIDR":"10.250.7.0/24"}}');
  await kubectl.ready("own");
  expect((await kubectl.get("pod", "own")).status.podIP).toMatch(/^10\.250\.7\./);
});
