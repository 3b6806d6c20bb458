import { expect, test } from "vitest";
import { scratchDirectory } from "../../test/support/cluster.ts";
import { openHub } from "./hub.ts";
import { openCluster } from "./open-cluster.ts";

test.each([
  ["a hub", openHub, openCluster, /holds a fleet's hub. Run `flotilla hub`/],
  ["a cluster", openCluster, openHub, /holds a cluster, not a hub. Run `flotilla up`/],
])("the store of %s opens as nothing else", async (_, open, openOther, why) => {
  const where = { dataDir: await scratchDirectory(), store: "embedded", bind: "127.0.0.1", port: 0 };
  const description = { ...where, runtime: "simulated", nodes: 0, logLevel: "error" };
  await (await open(description)).stop();
  await expect(openOther(description)).rejects.toThrow(why);
  await (await open(description)).stop();
});
