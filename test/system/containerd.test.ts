import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import {
  eventually,
  FLOTILLA,
  type Host,
  type Kubectl,
  SANDBOX_IMAGE,
  shellPod,
  startFlotilla,
  startHost,
} from "./support/host.ts";

const IDLE = "sleep 424242";

let host: Host;
beforeAll(async () => {
  host = await startHost();
});
afterAll(() => host.stop());

const containerOf = async (kubectl: Kubectl, pod: string) =>
  (await kubectl.get(`pod/${pod}`)).status.containerStatuses[0];

/** The processes, mounts, cgroups, files and links that a node can leave on its host. */
function leftovers(dataDir: string) {
  const script = `
    pgrep -af '^[^ ]*containerd|^sleep 424242'; findmnt -rn -o TARGET | grep -F -e "$1" -e /run/flotilla
    find /sys/fs/cgroup -name 'flotilla-*'; find /run/flotilla -mindepth 1; ip -br link | grep -Ev '^(lo|eth0) '; true`;
  return host.run(["bash", "-c", script, "bash", dataDir]).then(({ stdout }) => stdout);
}

test("containerd is started again when it dies, and a clean stop leaves nothing, however long the data directory's path", async () => {
  const { kubectl, stop, dataDir } = await startFlotilla(host, [], `${host.dir}/${"long-".repeat(30)}/data`);
  const resources = { requests: { cpu: "250m" }, limits: { memory: "64Mi" } };
  await kubectl.apply(
    shellPod("app", IDLE, { container: { resources } }),
    shellPod("wrong", IDLE, { container: { image: "host" } }),
  );
  await kubectl.ready("app");
  await eventually(async () =>
    expect((await containerOf(kubectl, "wrong")).state.waiting.message).toContain("--runtime process"),
  );
  const limits = "find /sys/fs/cgroup -regex '.*/burstable/pod[^/]*/memory.\\(max\\|limit_in_bytes\\)' -exec cat {} +";
  expect(await host.sh(limits)).toBe(String(64 * 1024 * 1024));

  await host.sh("kill -9 $(cat /run/flotilla/*/containerd.pid)");
  await eventually(async () => expect(await kubectl("exec", "app", "--", "echo", "back")).toBe("back"));
  expect((await containerOf(kubectl, "app")).restartCount).toBe(0);
  await host.sh('kill -9 $(pgrep -fx "$1")', IDLE);
  await eventually(async () => expect((await containerOf(kubectl, "app")).restartCount).toBe(1));

  expect((await stop()).code).toBe(0);
  await eventually(async () => expect(await leftovers(dataDir)).toBe(""), 10_000);
});

test("a pod whose network could be neither set up nor taken down starts once the plugin works again", async () => {
  const { kubectl, stop } = await startFlotilla(host);
  onTestFinished(async () => void (await stop()));
  const plugin = await host.sh("ls {/opt/cni/bin,/usr/lib/cni,/usr/libexec/cni}/portmap 2>/dev/null | head -1");
  await host.sh('mount --bind /bin/false "$1"', plugin);
  await kubectl.apply(shellPod("app", IDLE));
  await eventually(async () => expect(await kubectl("get", "events")).toContain("FailedCreatePodSandBox"));
  await host.sh('umount --lazy "$1"', plugin);
  await kubectl.ready("app");
});

test("reset refuses a cluster that runs, clears what a crash left, and keeps the objects", async () => {
  const { kubectl, stop, dataDir } = await startFlotilla(host);
  const reset = () => host.run([...FLOTILLA, "reset", "--data-dir", dataDir]);
  await kubectl.apply(shellPod("app", IDLE));
  await kubectl.ready("app");
  expect(await reset()).toMatchObject({ code: 1, stderr: expect.stringContaining("holds its lock") });

  await stop("SIGKILL");
  expect(await leftovers(dataDir)).toContain(IDLE);
  expect(await reset()).toMatchObject({ code: 0, stderr: "" });
  await eventually(async () => expect(await leftovers(dataDir)).toBe(""), 10_000);

  const again = await startFlotilla(host, [], dataDir);
  onTestFinished(async () => void (await again.stop()));
  await eventually(async () => expect(await again.kubectl("exec", "app", "--", "echo", "here")).toBe("here"));
});

test("a runtime given with --cri-endpoint runs pods, reports their usage, and is left running", async () => {
  const socket = "/run/external/containerd.sock";
  const config = `version = 2
    grpc.address = "${socket}"
    disabled_plugins = ["io.containerd.internal.v1.opt"]
    [plugins."io.containerd.grpc.v1.cri"]
    sandbox_image = "${SANDBOX_IMAGE}"
    restrict_oom_score_adj = true
    cni.conf_dir = "/run/external/cni"`;
  await host.sh('printf %s "$1" >/run/external.toml', config);
  const containerd = host.start(["containerd", "--config", "/run/external.toml"]);
  onTestFinished(async () => void (await containerd.kill()));
  await eventually(() => expect(containerd.output.stderr).toContain("successfully booted"));

  const { kubectl, stop } = await startFlotilla(host, ["--cri-endpoint", `unix://${socket}`]);
  await kubectl.apply(shellPod("app", `dd if=/dev/zero bs=20M count=1 | ${IDLE}`, { spec: { hostNetwork: true } }));
  await eventually(async () => expect(await kubectl("top", "pod", "app", "--no-headers")).toMatch(/ 2\dMi/));
  await stop();
  expect(containerd.child.exitCode).toBe(null);
  expect((await host.run(["pgrep", "-fx", IDLE])).stdout).toBe("");
});

test.each([
  { lacking: "root", prefix: ["unshare", "--user"], flags: [], message: /need root.*--runtime process/ },
  {
    lacking: "containerd",
    prefix: ["env", "PATH=/nowhere"],
    flags: [],
    message: /Cannot find containerd.*apt install/,
  },
  { lacking: "CNI plugins", prefix: ["env", "CNI_PATH=/nowhere"], flags: [], message: /CNI plugins.*apt install/ },
  {
    lacking: "a live endpoint",
    prefix: [],
    flags: ["--cri-endpoint=/run/none.sock"],
    message: /answers at \/run\/none.sock/,
  },
])("a start without $lacking gives one line with the cause and the remedy", async ({ prefix, flags, message }) => {
  const { code, stderr } = await host.run([
    ...prefix,
    ...FLOTILLA,
    "up",
    "--data-dir",
    `${host.dir}/refused`,
    ...flags,
  ]);
  expect([code, stderr.trim().split("\n")]).toEqual([1, [expect.stringMatching(message)]]);
});
