import { createHash } from "node:crypto";
import { realpathSync } from "node:fs";

/** Where one node's private containerd keeps things. All of it follows from the node's directory. */
export type ContainerdLayout = {
  readonly home: string;
  /** Images and containers' files. */
  readonly dataDir: string;
  readonly configFile: string;
  readonly logFile: string;
  readonly cniConfigDir: string;
  /**
   * What must not outlive a reboot. It is under /run, which also keeps the socket's path
   * within its 107 bytes, however long the data directory's is.
   */
  readonly runDir: string;
  readonly socket: string;
  readonly pidFile: string;
  readonly cgroupRoot: string;
};

export function containerdLayout(nodeDir: string): ContainerdLayout {
  const rootDir = realpathSync(nodeDir);
  const key = createHash("sha256").update(rootDir).digest("hex").slice(0, 12);
  const home = `${rootDir}/containerd`;
  const runDir = `/run/flotilla/${key}`;
  return {
    home,
    dataDir: `${home}/data`,
    configFile: `${home}/config.toml`,
    logFile: `${home}/containerd.log`,
    cniConfigDir: `${rootDir}/cni`,
    runDir,
    socket: `${runDir}/containerd.sock`,
    pidFile: `${runDir}/containerd.pid`,
    cgroupRoot: `/flotilla-${key}`,
  };
}
