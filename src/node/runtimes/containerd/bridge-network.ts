import { rename, writeFile } from "node:fs/promises";
import type { ContainerdLayout } from "./layout.ts";

/** Gives pods addresses from the node's range, on a bridge. */
export async function writeBridgeNetwork({ cniConfigDir, runDir }: ContainerdLayout, podCidr: string): Promise<void> {
  const ipam = { type: "host-local", subnet: podCidr, dataDir: `${runDir}/addresses` };
  const plugins = [
    { type: "bridge", bridge: "flotilla0", isDefaultGateway: true, hairpinMode: true, ipam },
    { type: "portmap", capabilities: { portMappings: true } },
  ];
  const path = `${cniConfigDir}/10-flotilla.conflist`;
  await writeFile(`${path}.new`, JSON.stringify({ cniVersion: "0.4.0", name: "flotilla", plugins }, undefined, 2));
  await rename(`${path}.new`, path);
}
