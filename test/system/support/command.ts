import { spawn, spawnSync } from "node:child_process";
import { homedir } from "node:os";

const home = process.env.REFERENCE_HOME ?? `${homedir()}/.cache/flotilla-reference`;
const tools = `${home}/bin`;

export const CURRENT_NODE = `${home}-node/bin/node`;

/** The environment of every command: the installed tools are on the PATH, and no proxy stands in the way. */
export const toolEnvironment = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/_proxy$|^KUBECONFIG$/i.test(name))),
  PATH: `${tools}:${process.env.PATH}:/usr/sbin:/sbin`,
};

export type Result = { code: number | null; stdout: string; stderr: string };
export type CommandOptions = { input?: string; env?: Record<string, string> };

/** Starts a command. Without `input`, its standard input stays open. */
export function startCommand([program, ...args]: string[], { input, env }: CommandOptions = {}) {
  const child = spawn(program, args, { env: { ...toolEnvironment, ...env } });
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
  child.stdin.on("error", (error) => (output.stderr += `\n(writing its input: ${error.message})`));
  if (input !== undefined) child.stdin.end(input);
  const done = new Promise<Result>((resolve, reject) => {
    child.on("error", reject);
    child.on("close", (code) => resolve({ code, ...output }));
  });
  return { child, output, done };
}

/** The standard output of a command that must succeed, without its last newline. */
export async function outputOf(running: { done: Promise<Result> }, what: string) {
  const { code, stdout, stderr } = await running.done;
  if (code !== 0) throw new Error(`${what} ended with ${code}: ${stderr}${stdout}`);
  return stdout.replace(/\n$/, "");
}

/** 0 if it has none. */
export function childOf(pid: number) {
  return Number(spawnSync("pgrep", ["-P", String(pid)], { encoding: "utf8" }).stdout.split("\n")[0]);
}
