import { expect, test } from "vitest";
import { createProgram } from "./program.ts";

function leavesOf(command, path = []) {
  if (command.commands.length === 0) return [{ command, path: path.join(" ") }];
  const visible = command.createHelp().visibleCommands(command);
  return command.commands
    .filter((each) => visible.includes(each))
    .flatMap((each) => leavesOf(each, [...path, each.name()]));
}

function examplesOf(command) {
  let help = "";
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  const [, examples = ""] = help.split("\nExamples:\n");
  return examples.split("\n").filter((line) => line.trim() !== "");
}

test.each(leavesOf(createProgram()))("the help of $path has examples, which use its own flags", ({ command, path }) => {
  const examples = examplesOf(command).filter((example) => example.includes(`flotilla ${path}`));
  expect(examples).not.toEqual([]);
  const flags = command.options.flatMap(({ long, short }) => [long, short]);
  for (const example of examples) {
    const [own] = example.split(/ -- | \| /);
    expect(flags).toEqual(expect.arrayContaining(own.match(/(?<= )--?[a-z][\w-]*/g) ?? []));
  }
});
