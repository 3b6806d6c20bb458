/**
 * Finding, reading and parsing modules would be half of a cluster's start. So the build also leaves the whole command
 * line as one script, with its bytecode: see scripts/precompile.mjs.
 */
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { Script } from "node:vm";
import zlib from "node:zlib";

type Program = (require: NodeJS.Require, moduleUrl: string) => typeof import("./main.ts");

const SOURCE = new URL("./program.cjs", import.meta.url);
const BYTECODE = new URL("./program.bytecode", import.meta.url);
const SEAL_BYTES = 4;

/**
 * The engine hardly checks the bytecode that it is given. It crashes on that of a neighbouring release of Node, or on a
 * damaged file, and overlooks an edit that keeps the source's length. So the file starts with a checksum of all three.
 */
function sealOf(source: Buffer, bytecode: Buffer): Buffer {
  const engine = [process.version, process.versions.v8, process.platform, process.arch].join();
  const seal = Buffer.alloc(SEAL_BYTES);
  seal.writeUInt32BE(zlib.crc32(bytecode, zlib.crc32(source, zlib.crc32(engine))));
  return seal;
}

function savedBytecode(source: Buffer): Buffer | undefined {
  if (!existsSync(BYTECODE)) return undefined;
  const saved = readFileSync(BYTECODE);
  const bytecode = saved.subarray(SEAL_BYTES);
  return sealOf(source, bytecode).equals(saved.subarray(0, SEAL_BYTES)) ? bytecode : undefined;
}

/** Without bytecode that fits, the engine compiles the source as usual. */
export function compileProgram(): Script {
  const source = readFileSync(SOURCE);
  return new Script(source.toString(), { filename: "program.cjs", cachedData: savedBytecode(source) });
}

export function runProgram(script: Script): Promise<void> {
  const program: Program = script.runInThisContext();
  return program(createRequire(SOURCE), SOURCE.href).main();
}

/** It holds the functions that have run so far. */
export function saveBytecode(script: Script): void {
  const bytecode = script.createCachedData();
  writeFileSync(BYTECODE, Buffer.concat([sealOf(readFileSync(SOURCE), bytecode), bytecode]));
}
