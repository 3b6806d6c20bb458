import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdir, readdir, rm, symlink } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { systemCodeOf, UserError } from "../environment/errors.ts";

export type DirectoryLock = { release(): Promise<void> };

export class DirectoryLocked extends UserError {}

/** A socket's whole path holds about 100 bytes, and a lock's name takes up to 25 of them. */
const LONGEST_DIRECTORY_BYTES = 70;

/** Calls `use` with a path to the directory that is short enough for a socket. */
async function throughShortPath<T>(directory: string, use: (path: string) => Promise<T>): Promise<T> {
  if (Buffer.byteLength(directory) <= LONGEST_DIRECTORY_BYTES) return use(directory);
  const link = join(tmpdir(), `flotilla-${randomBytes(6).toString("hex")}`);
  await symlink(directory, link);
  return use(link).finally(() => rm(link));
}

async function isListening(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, "connect");
    return true;
  } catch (error) {
    return systemCodeOf(error) !== "ECONNREFUSED" && systemCodeOf(error) !== "ENOENT";
  } finally {
    socket.destroy();
  }
}

/**
 * Claims a data directory. The claim is a listening socket in `locks/`, so the kernel ends it with the process,
 * however that dies, and no reused process id can be mistaken for it. Each contender listens first and looks for
 * others afterwards: two that start together may both give up, but they never both go on.
 */
export async function lockDirectory(dataDir: string): Promise<DirectoryLock> {
  const directory = join(dataDir, "locks");
  const ownName = `${process.pid}-${randomBytes(4).toString("hex")}`;
  const server = createServer((socket) => socket.destroy()).unref();
  const release = async (): Promise<void> => {
    server.close();
    await rm(join(directory, ownName), { force: true });
  };

  await mkdir(directory, { recursive: true, mode: 0o700 });
  await throughShortPath(directory, async (path) => {
    await once(server.listen(join(path, ownName)), "listening");
    for (const name of await readdir(directory)) {
      if (name === ownName) continue;
      if (await isListening(join(path, name))) {
        await release();
        const owner = name.split("-")[0];
        throw new DirectoryLocked(
          `Cannot open ${dataDir}: process ${owner} holds its lock. Stop that server, or pass another --data-dir.`,
        );
      }
      await rm(join(directory, name), { force: true });
    }
  });
  return { release };
}
