import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { outputOf, startCommand } from "./command.ts";
import { eventually } from "./host.ts";

export async function freePorts(count: number) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

/** One etcd member on loopback. With `tls` (`ca`, `cert` and `key` files) it demands a client certificate. */
export async function startEtcd({ tls = undefined } = {}) {
  const dir = mkdtempSync(`${tmpdir()}/flotilla-etcd-`);
  const [port, peerPort] = await freePorts(2);
  const url = `${tls ? "https" : "http"}://127.0.0.1:${port}`;
  const peer = `http://127.0.0.1:${peerPort}`;
  const addresses = [`--listen-client-urls=${url}`, `--advertise-client-urls=${url}`, `--listen-peer-urls=${peer}`];
  const membership = [`--initial-advertise-peer-urls=${peer}`, `--initial-cluster=default=${peer}`];
  const security = tls
    ? [`--trusted-ca-file=${tls.ca}`, `--cert-file=${tls.cert}`, `--key-file=${tls.key}`, "--client-cert-auth"]
    : [];
  const etcd = startCommand(["etcd", `--data-dir=${dir}`, ...addresses, ...membership, ...security]);
  await eventually(() => {
    if (!etcd.output.stderr.includes("serving client traffic"))
      throw new Error(`etcd is not up: ${etcd.output.stderr}`);
  });
  return {
    port,
    endpoint: `127.0.0.1:${port}`,
    etcdctl: (...args: string[]) =>
      outputOf(startCommand(["etcdctl", `--endpoints=${url}`, ...args], { input: "" }), "etcdctl"),
    async stop() {
      etcd.child.kill("SIGKILL");
      await etcd.done;
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
