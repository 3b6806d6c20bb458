import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { UserError } from "../../../environment/errors.ts";

export const ALTERNATIVES =
  "use --runtime process (pods are programs on this machine) or --runtime simulated (nothing is executed)";

const SYSTEM_DIRECTORIES = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];
const CNI_DIRECTORIES = ["/opt/cni/bin", "/usr/lib/cni", "/usr/libexec/cni", "/usr/local/lib/cni"];
const CNI_PLUGINS = ["bridge", "host-local", "loopback", "portmap"];

export type Tools = { readonly containerd: string; readonly searchPath: string; readonly cniDir: string };

export function requireRoot(): void {
  if (process.platform !== "linux") throw new UserError(`Containers need Linux. On this machine, ${ALTERNATIVES}.`);
  if (process.geteuid?.() !== 0) throw new UserError(`Containers need root. Run this with sudo, or ${ALTERNATIVES}.`);
}

function missing(what: string, debianPackage: string): UserError {
  return new UserError(
    `Cannot find ${what}. Install it (on Debian: apt install ${debianPackage}), or ${ALTERNATIVES}.`,
  );
}

/** Finds what a private containerd needs. */
export function findTools(): Tools {
  const directories = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  const find = (program: string, among: readonly string[]): string | undefined =>
    among.map((directory) => join(directory, program)).find((path) => existsSync(path));

  const containerd = find("containerd", directories);
  if (containerd === undefined) throw missing("containerd on the PATH", "containerd containernetworking-plugins");
  // runc and iptables often live in an sbin directory, which not every root shell has on its PATH.
  const searched = [...new Set([...directories, ...SYSTEM_DIRECTORIES])];
  if (find("runc", searched) === undefined) throw missing("runc, with which containerd runs containers", "runc");

  const cniDirectories = process.env.CNI_PATH?.split(delimiter) ?? CNI_DIRECTORIES;
  const cniDir = cniDirectories.find((directory) => CNI_PLUGINS.every((name) => existsSync(join(directory, name))));
  if (cniDir === undefined) {
    const what = `the set of CNI plugins (${CNI_PLUGINS.join(", ")}) in ${cniDirectories.join(" or ")}`;
    throw missing(what, "containernetworking-plugins");
  }
  return { containerd, searchPath: searched.join(delimiter), cniDir };
}
