import { randomUUID } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { fileURLToPath } from "node:url";
import { vi } from "vitest";
import { type CommandOptions, childOf, outputOf, startCommand } from "./command.ts";

export const REGISTRY = "127.0.0.1:5000";
export const SANDBOX_IMAGE = `${REGISTRY}/pause:1`;
export const FLOTILLA = [process.execPath, fileURLToPath(new URL("../../../bin/flotilla.js", import.meta.url))];

const script = (name: string) => fileURLToPath(new URL(name, import.meta.url));

/** Tries until `attempt` stops throwing, and gives its result. Real processes take real time. */
export function eventually<T>(attempt: () => T | Promise<T>, timeout = 60_000) {
  return vi.waitFor(attempt, { timeout, interval: 250 });
}

export type Host = Awaited<ReturnType<typeof startHost>>;
export type Kubectl = ReturnType<typeof kubectlOn>;

/**
 * A throwaway host (see ./host). Share one in a file: start it in `beforeAll` and stop it in `afterAll`.
 * Stopping it ends everything that runs on it. The test sees the host's files under `dir`, but not its mounts.
 */
export async function startHost({ name = "node-1", address = "172.30.0.1" } = {}) {
  const dir = mkdtempSync(`${tmpdir()}/flotilla-host-`);
  const boot = startCommand([script("host"), "boot", dir, name, address]);
  await new Promise((resolve, reject) => {
    boot.child.stdout.once("data", resolve);
    boot.done.then(({ stderr }) => reject(new Error(`The throwaway host did not start: ${stderr}`)), reject);
  });

  /** Starts a command on the host and leaves it running. */
  function start(command: string[], options?: CommandOptions) {
    const running = startCommand([script("host"), "enter", dir, ...command], options);
    /** The command's process is the child of the one that entered the host. */
    const pid = () => childOf(Number(running.child.pid));
    const kill = (signal: NodeJS.Signals = "SIGTERM") => {
      const isRunning = running.child.exitCode === null && running.child.signalCode === null;
      if (isRunning && pid() > 0) process.kill(pid(), signal);
      return running.done;
    };
    return { ...running, pid, kill };
  }

  const host = {
    name,
    address,
    dir,
    pid: Number(readFileSync(`${dir}/init.pid`, "utf8")),
    start,
    /** Runs a command to its end, whatever its exit code. */
    run: (command: string[], options?: CommandOptions) => start(command, { input: "", ...options }).done,
    /** Runs a Bash script that must succeed, and gives its output. `args` are its $1, $2 and so on. */
    sh: (text: string, ...args: string[]) =>
      outputOf(start(["bash", "-ec", text, "bash", ...args], { input: "" }), text),
    /** Adds a busybox image of this size to the registry, and gives its full name. */
    async addImage(tag: string, sizeMib: number) {
      await host.sh('"$@"', script("images"), "add", `${dir}/images`, "5000", tag, String(sizeMib));
      return `${REGISTRY}/${tag}`;
    },
    async stop() {
      boot.child.stdin.end();
      await boot.done;
      rmSync(dir, { recursive: true, force: true });
    },
  };
  return host;
}

/** Plugs `other` into `hub`'s switch. `ip link set LINK down` on the hub, with the name given back, unplugs it. */
export async function connectHosts(hub: Host, other: Host) {
  const link = `to-${other.name}`;
  const add = ["ip", "link", "add", link, "up", "master", "eth0", "type", "veth", "peer", "uplink", "netns"];
  await outputOf(startCommand(["nsenter", "--net", "--target", String(hub.pid), ...add, String(other.pid)]), "ip link");
  await other.sh("ip link set uplink up master eth0");
  return link;
}

/** `await kubectl("get", "pods")` gives the output, or throws. */
export function kubectlOn(host: Host, kubeconfig: string) {
  const command = (args: string[]) => ["kubectl", "--kubeconfig", kubeconfig, `--cache-dir=${host.dir}/cache`, ...args];
  const start = (args: string[], options?: CommandOptions) => host.start(command(args), options);
  const kubectl = (...args: string[]) => outputOf(start(args, { input: "" }), `kubectl ${args.join(" ")}`);
  return Object.assign(kubectl, {
    start,
    commandLine: command([]).join(" "),
    attempt: (args: string[], options?: CommandOptions) => host.run(command(args), options),
    get: async (...args: string[]) => JSON.parse(await kubectl("get", "-o", "json", ...args)),
    apply(...objects: object[]) {
      const input = objects.map((object) => JSON.stringify(object)).join("\n");
      return outputOf(start(["apply", "-f", "-"], { input }), "kubectl apply");
    },
    ready: (pod: string) => kubectl("wait", `pod/${pod}`, "--for=condition=Ready", "--timeout=90s"),
  });
}

/** Runs `flotilla up`, on containerd unless the flags say otherwise, and waits until the cluster is usable. */
export async function startFlotilla(host: Host, flags: string[] = [], dataDir = `${host.dir}/data-${randomUUID()}`) {
  const kubeconfig = `${dataDir}/kubeconfig`;
  await host.sh('rm -f "$1"', kubeconfig);
  const server = host.start([...FLOTILLA, "up", "--data-dir", dataDir, "--sandbox-image", SANDBOX_IMAGE, ...flags]);
  const hasEnded = () => server.child.exitCode !== null || server.child.signalCode !== null;
  await vi.waitUntil(() => hasEnded() || existsSync(`/proc/${host.pid}/root${kubeconfig}`), { timeout: 90_000 });
  if (hasEnded()) throw new Error(`flotilla up ended: ${(await server.done).stderr}`);
  return { dataDir, kubeconfig, server, kubectl: kubectlOn(host, kubeconfig), stop: server.kill };
}

/**
 * Runs Kubernetes' own control plane on the host (see ./control-plane), on `port` and the two after it.
 * `dir` holds `ca.crt`, `ca.key`, `admin.crt` and `admin.key`.
 */
export async function startKubernetes(
  host: Host,
  options: { port?: number; apiOnly?: boolean; flags?: string[] } = {},
) {
  const { port = 7443, apiOnly = false, flags = [] } = options;
  const dir = `${host.dir}/kubernetes-${port}`;
  const reachNodes = [
    `--kubelet-client-certificate ${dir}/admin.crt --kubelet-client-key ${dir}/admin.key`,
    "--kubelet-preferred-address-types InternalIP",
  ];
  const env = { APISERVER_FLAGS: [...reachNodes, ...flags].join(" "), APISERVER_SANS: `IP:${host.address}` };
  const command = [script("control-plane"), "up", dir, String(port), ...(apiOnly ? ["--api-only"] : [])];
  const kubeconfig = await outputOf(host.start(command, { input: "", env }), "control-plane up");
  return { dir, port, kubeconfig, kubectl: kubectlOn(host, kubeconfig) };
}

/** A pod with one container, `main`, that runs a shell script and ends at once when it is told to. */
export function shellPod(name: string, text: string, { container = {}, spec = {} } = {}) {
  const main = { name: "main", image: `${REGISTRY}/busybox:1`, command: ["sh", "-c", text], ...container };
  const podSpec = { terminationGracePeriodSeconds: 1, containers: [main], ...spec };
  return { apiVersion: "v1", kind: "Pod", metadata: { name }, spec: podSpec };
}
