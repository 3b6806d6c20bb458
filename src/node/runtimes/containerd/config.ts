import { existsSync, readFileSync, statfsSync } from "node:fs";
import type { ContainerdLayout } from "./layout.ts";

const OVERLAY_FILESYSTEM = 0x794c7630;
const CAP_SYS_RESOURCE = 24n;
/** Where an administrator configures registry mirrors and certificates for any containerd. */
const REGISTRY_HOSTS_DIR = "/etc/containerd/certs.d";
/** They slow the start, or write outside the data directory. */
const UNUSED_PLUGINS = [
  "io.containerd.internal.v1.opt",
  "io.containerd.nri.v1.nri",
  ...["aufs", "btrfs", "devmapper", "zfs"].map((name) => `io.containerd.snapshotter.v1.${name}`),
];

/** Root inside a container often may not, and a sandbox that tries dies with "pipe: EOF". */
function mayLowerOomScores(): boolean {
  const effective = readFileSync("/proc/self/status", "utf8").match(/^CapEff:\s*(\w+)/m)?.[1] ?? "0";
  return ((BigInt(`0x${effective}`) >> CAP_SYS_RESOURCE) & 1n) === 1n;
}

/** Version 2 of the format is read by containerd 1.6 up to 2.x. A JSON string is also a TOML string. */
export function containerdConfig(layout: ContainerdLayout, cniDir: string, sandboxImage: string | undefined): string {
  const quoted = JSON.stringify;
  // An overlay cannot be stacked on another, as it would be inside a container. Copying layers works anywhere.
  const snapshotter = statfsSync(layout.home).type === OVERLAY_FILESYSTEM ? "native" : "overlayfs";
  const lines = [
    "# Flotilla writes this file at every start.",
    "version = 2",
    `root = ${quoted(layout.dataDir)}`,
    `state = ${quoted(`${layout.runDir}/state`)}`,
    `disabled_plugins = ${quoted(UNUSED_PLUGINS)}`,
    `grpc.address = ${quoted(layout.socket)}`,
    'debug.level = "warn"',
    '[plugins."io.containerd.grpc.v1.cri"]',
    ...(sandboxImage === undefined ? [] : [`sandbox_image = ${quoted(sandboxImage)}`]),
    `restrict_oom_score_adj = ${!mayLowerOomScores()}`,
    "netns_mounts_under_state_dir = true",
    `containerd.snapshotter = ${quoted(snapshotter)}`,
    `cni.bin_dir = ${quoted(cniDir)}`,
    `cni.conf_dir = ${quoted(layout.cniConfigDir)}`,
    ...(existsSync(REGISTRY_HOSTS_DIR) ? [`registry.config_path = ${quoted(REGISTRY_HOSTS_DIR)}`] : []),
  ];
  return `${lines.join("\n")}\n`;
}
