/** A host process has no mounts of its own. Its volumes are links under a directory that stands for its `/`. */
import { existsSync, lstatSync, mkdirSync, readdirSync, readlinkSync, rmSync, symlinkSync, unlinkSync } from "node:fs";
import { delimiter, dirname, join, posix } from "node:path";
import type { ContainerConfig, Mount } from "../runtime.ts";
import type { Launch } from "./program.ts";

const USUAL_PATH = "/usr/local/bin:/usr/bin:/bin";

/** Makes `path` a real directory. A link to a volume gives way to links to its entries, so the volume is untouched. */
function makeDirectory(path: string): void {
  const existing = lstatSync(path, { throwIfNoEntry: false });
  if (existing?.isDirectory()) return;
  const volume = existing?.isSymbolicLink() ? readlinkSync(path) : undefined;
  if (existing !== undefined) unlinkSync(path);
  mkdirSync(path);
  if (volume === undefined) return;
  for (const entry of readdirSync(volume)) symlinkSync(join(volume, entry), join(path, entry));
}

function segmentsOf(containerPath: string): string[] {
  return posix.resolve("/", containerPath).split("/").filter(Boolean);
}

export function buildRoot(root: string, mounts: readonly Mount[]): void {
  mkdirSync(join(root, "tmp"), { recursive: true });
  const outerFirst = mounts.toSorted((a, b) => segmentsOf(a.containerPath).length - segmentsOf(b.containerPath).length);
  for (const { containerPath, hostPath } of outerFirst) {
    const segments = segmentsOf(containerPath);
    if (segments.length === 0) throw new Error("a volume cannot be mounted at / on the process runtime");
    for (let depth = 1; depth < segments.length; depth++) makeDirectory(join(root, ...segments.slice(0, depth)));
    const link = join(root, ...segments);
    rmSync(link, { force: true, recursive: true });
    symlinkSync(hostPath, link);
  }
}

/** A working directory is looked for among the volumes, then on the host, and is otherwise made under the root. */
function workingDirectory(root: string, workingDir: string | undefined): string {
  if (!workingDir) return root;
  const inside = join(root, ...segmentsOf(workingDir));
  if (!existsSync(inside) && existsSync(posix.resolve("/", workingDir))) return posix.resolve("/", workingDir);
  mkdirSync(inside, { recursive: true });
  return inside;
}

/** Of Flotilla's own environment, only the PATH is passed on, behind the directory of the Node that runs Flotilla. */
export function launchOf(config: ContainerConfig, root: string, hostname: string): Launch {
  const env = {
    PATH: [dirname(process.execPath), process.env.PATH ?? USUAL_PATH].join(delimiter),
    HOME: root,
    TMPDIR: join(root, "tmp"),
    HOSTNAME: hostname,
    ...Object.fromEntries(config.env),
    FLOTILLA_ROOT: root,
  };
  const { command, args, stdin, tty } = config;
  return { command: [...command, ...args], cwd: workingDirectory(root, config.workingDir), env, stdin, tty };
}
