import { rm } from "node:fs/promises";
import { deviceExists } from "./devices.ts";
import { withdrawForwarding } from "./forwarding.ts";
import { networkNames } from "./names.ts";
import { removalScript } from "./nft-script.ts";
import { findTool, runBatch, runNft } from "./tools.ts";

/** Removes a node's devices with their routes, and its firewall rules. It needs no running node, and can be repeated. */
export async function removeNodeNetwork(nodeDir: string): Promise<void> {
  const names = networkNames(nodeDir);
  const devices = [names.tunnel, names.bridge].filter(deviceExists);
  await runBatch(
    "ip",
    devices.map((device) => `link delete ${device}`),
  );
  if (findTool("nft") !== undefined) await runNft(removalScript(names.table));
  await withdrawForwarding(names);
  await rm(names.addressesDir, { recursive: true, force: true });
}
