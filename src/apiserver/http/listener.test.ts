import { once } from "node:events";
import { connect } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { startCli } from "../../../test/support/cli.ts";
import { scratchDirectory } from "../../../test/support/cluster.ts";

test.each([
  { flags: "", want: "TLS_AES_128_GCM_SHA256" },
  { flags: "--tls-cipher-list=TLS_AES_256_GCM_SHA384", want: "TLS_AES_256_GCM_SHA384" },
])("with the Node flags $flags, a client that offers every cipher gets $want", async ({ flags, want }) => {
  const args = ["up", "--nodes", "0", "--port", "0", "--store", "memory", "--data-dir", await scratchDirectory()];
  const up = startCli(args, { env: { ...process.env, NODE_OPTIONS: flags } });
  const [, port] = await up.printed(/https:\/\/127\.0\.0\.1:(\d+)/);

  const socket = connect(Number(port), "127.0.0.1", { rejectUnauthorized: false });
  onTestFinished(() => socket.destroy());
  await once(socket, "secureConnect");
  expect(socket.getCipher().name).toBe(want);
});
