import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { runCli, startCli } from "../support/cli.ts";

const node = (script) => ["run", "--", process.execPath, "--eval", script];

test("run gives a command a cluster, passes on its exit code, and clears up", async () => {
  const script = "console.log(fs.existsSync(process.env.KUBECONFIG) && process.env.KUBECONFIG); process.exit(7)";
  const { code, stdout, stderr } = await runCli(node(script));
  expect([code, stdout, stderr]).toEqual([7, expect.stringMatching(/kubeconfig\n$/), ""]);
  expect(existsSync(stdout.trim())).toBe(false);
  expect(await runCli(["run", "--", "no-such-command"])).toMatchObject({
    code: 127,
    stderr: expect.stringMatching(/no such command/),
  });
});

test("run passes a signal on to its command", async () => {
  const running = startCli(node('console.log("waiting"); setInterval(() => {}, 1000)'));
  await running.printed(/waiting/);
  expect((await running.stop("SIGTERM")).code).toBe(143);
});

test.each([
  [["sn"], "snapshot"],
  [["snapshot", "re"], "restore"],
  [["up", "--runt"], "--runtime"],
  [["up", "--runtime", "p"], "process"],
])("completion of %j offers %s", async (words, offered) => {
  expect((await runCli(["__complete", "--", ...words])).stdout).toBe(`${offered}\n`);
});
