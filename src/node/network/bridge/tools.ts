import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { UserError } from "../../../environment/errors.ts";
import { ALTERNATIVES } from "../../runtimes/containerd/prerequisites.ts";

type Tool = "nft" | "ip" | "bridge" | "conntrack" | "iptables" | "modprobe";

const SYSTEM_DIRECTORIES = ["/usr/local/sbin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];
const REQUIRED = [
  { tool: "nft", job: "Services", debianPackage: "nftables" },
  { tool: "ip", job: "the pod network", debianPackage: "iproute2" },
] as const;
const TIMEOUT_MS = 60_000;
const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;

export function findTool(tool: Tool): string | undefined {
  const directories = [...(process.env.PATH ?? "").split(delimiter).filter(Boolean), ...SYSTEM_DIRECTORIES];
  return directories.map((directory) => join(directory, tool)).find((path) => existsSync(path));
}

/** Throws a UserError that names everything missing. It changes nothing. */
export function checkNetworkTools(find: typeof findTool = findTool): void {
  const missing = REQUIRED.filter(({ tool }) => find(tool) === undefined);
  if (missing.length === 0) return;
  const what = missing.map(({ tool, job }) => `${tool} (for ${job})`).join(" or ");
  const packages = missing.map(({ debianPackage }) => debianPackage).join(" ");
  throw new UserError(`Cannot find ${what}. Install it (on Debian: apt install ${packages}), or ${ALTERNATIVES}.`);
}

/** Runs a tool, never through a shell, and resolves with its output. */
export function runTool(tool: Tool, args: readonly string[], input = ""): Promise<string> {
  return new Promise((resolve, reject) => {
    const limits = { timeout: TIMEOUT_MS, maxBuffer: MAX_OUTPUT_BYTES };
    const child = execFile(findTool(tool) ?? tool, args, limits, (cause, output, complaint) => {
      if (cause === null) resolve(output);
      else
        reject(new Error(`${tool} failed: ${complaint.trim().split("\n", 2).join(" ") || cause.message}`, { cause }));
    });
    // A tool that ends without reading its input says why through its exit code.
    child.stdin?.on("error", () => child.stdin?.destroy()).end(input);
  });
}

export async function runBatch(tool: "ip" | "bridge", commands: readonly string[]): Promise<void> {
  if (commands.length > 0) await runTool(tool, ["-batch", "-"], `${commands.join("\n")}\n`);
}

/** Applies the whole script or none of it. */
export async function runNft(script: string): Promise<void> {
  await runTool("nft", ["-f", "-"], script);
}
