import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Client } from "../../../src/client/client.ts";
import { httpTransport } from "../../../src/client/http-transport.ts";
import { loadKubeconfig } from "../../../src/client/kubeconfig.ts";
import { systemClock } from "../../../src/environment/clock.ts";
import { childLifetime } from "../../../src/environment/lifetime.ts";
import { startCli } from "../../support/cli.ts";
import { scratchDirectory } from "../../support/cluster.ts";

/** The built `flotilla up`, without nodes unless the flags say otherwise. It ends with the test. */
export const startFlotilla = (...flags) => startServer("up", ...flags);

/** The same for `up` or `hub`. */
export async function startServer(command, ...flags) {
  const dataDir = await scratchDirectory();
  const up = startCli([
    command,
    "--data-dir",
    dataDir,
    "--port",
    "0",
    "--runtime",
    "simulated",
    "--nodes",
    "0",
    ...flags,
  ]);
  await up.printed(/kubeconfig/);
  const kubeconfig = join(dataDir, "kubeconfig");
  const { connection } = await loadKubeconfig({ kubeconfig });
  const lifetime = childLifetime();
  onTestFinished(() => lifetime.abort());
  const client = new Client(httpTransport(connection, { name: "test", clock: systemClock, signal: lifetime.signal }));
  return { client, kubeconfig, output: up.output, printed: up.printed };
}
