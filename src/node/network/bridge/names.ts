import { basename } from "node:path";
import { containerdLayout } from "../../runtimes/containerd/layout.ts";

/** What one node's network is called in the kernel, and where CNI keeps its files. */
export type NetworkNames = {
  readonly bridge: string;
  readonly tunnel: string;
  readonly table: string;
  readonly cniConfigDir: string;
  readonly addressesDir: string;
};

/** All of it follows from the node's directory, so that what a crash left can be found, and no other node's touched. */
export function networkNames(nodeDir: string): NetworkNames {
  const { runDir, cniConfigDir } = containerdLayout(nodeDir);
  // A device's name holds 15 characters.
  const key = basename(runDir).slice(0, 6);
  return {
    bridge: `flotilla${key}`,
    tunnel: `flotunnel${key}`,
    table: `flotilla_${key}`,
    cniConfigDir,
    addressesDir: `${runDir}/addresses`,
  };
}
