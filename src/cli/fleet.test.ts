import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { runCli } from "../../test/support/cli.ts";
import { startFleet } from "../cluster/index.ts";

const EXAMPLE = fileURLToPath(new URL("../../examples/fleet.yaml", import.meta.url));

// It starts eight commands, each a process of its own, which a loaded machine stretches past the usual time-out.
test("the commands follow the example through a cordon, a scale and a member's leaving", async () => {
  const fleet = await startFleet({ members: ["eu", "us"] });
  onTestFinished(fleet.stop);
  const flotilla = (line) => runCli([...line.split(" "), "--kubeconfig", fleet.kubeconfigPath]);
  const printed = async (line) => (await flotilla(line)).stdout;

  expect(await printed("cordon eu")).toBe("cluster/eu cordoned\n");
  await fleet.apply(EXAMPLE);
  expect(await flotilla("scale deployment/web --replicas 4 --wait")).toMatchObject({ code: 0 });
  expect(await printed("status")).toMatch(/eu +Ready,Cordoned.*deployment\/web +4\/4 +us 4\/4/s);
  expect(JSON.parse(await printed("why deployment/web -o json"))).toMatchObject({
    scheduled: true,
    reason: "Success",
    clusters: { us: 4 },
    excluded: { eu: expect.stringContaining("cordoned") },
  });

  expect(await printed("uncordon eu --karmada-context hub")).toBe("cluster/eu uncordoned\n");
  expect(await flotilla("unjoin us")).toMatchObject({ code: 0 });
  expect(await printed("wait deployment/web")).toContain("ready, with 4 pods");
  expect(await flotilla("cordon us")).toMatchObject({ code: 1, stderr: expect.stringContaining("not found") });
}, 300_000);
