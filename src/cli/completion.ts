import { Argument, type Command } from "commander";
import { withExamples } from "./connect.ts";

/** Each script passes the words typed so far back to `flotilla`, so it never goes out of date. */
const SCRIPTS = {
  bash: `_flotilla() {
  local IFS=$'\\n'
  COMPREPLY=($(flotilla __complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}"))
}
complete -o default -F _flotilla flotilla`,
  zsh: `_flotilla() {
  local -a candidates=(\${(f)"$(flotilla __complete -- "\${(@)words[2,CURRENT]}")"})
  if (( $#candidates )); then compadd -a candidates; else _files; fi
}
compdef _flotilla flotilla`,
  fish: `complete -c flotilla -a '(flotilla __complete -- (commandline -opc)[2..] (commandline -ct | string collect -a))'`,
};

/** What may come next. `words` are those after `flotilla`, ending with the unfinished one, which may be empty. */
export function completions(program: Command, words: readonly string[]): string[] {
  const unfinished = words.at(-1) ?? "";
  const finished = words.slice(0, -1);
  if (finished.includes("--")) return [];
  const command = finished.reduce(
    (parent, word) => parent.commands.find((each) => each.name() === word) ?? parent,
    program,
  );
  const help = command.createHelp();
  const flag = command.options.find(
    ({ long, short }) => finished.length > 0 && [long, short].includes(finished.at(-1)),
  );

  function candidates(): readonly string[] {
    if (flag?.required) return flag.argChoices ?? [];
    if (unfinished.startsWith("-")) return help.visibleOptions(command).flatMap(({ long }) => long ?? []);
    const choices = command.registeredArguments.flatMap(({ argChoices }) => argChoices ?? []);
    return [...help.visibleCommands(command).map((each) => each.name()), ...choices];
  }
  return candidates().filter((candidate) => candidate.startsWith(unfinished));
}

export function addCompletionCommand(program: Command): void {
  const command = program
    .command("completion")
    .description("Print a shell's completion script")
    .addArgument(new Argument("<shell>").choices(Object.keys(SCRIPTS)))
    .action((shell: keyof typeof SCRIPTS) => console.log(SCRIPTS[shell]));
  withExamples(command, ["source <(flotilla completion bash)", "flotilla completion fish | source"]);
  program
    .command("__complete [words...]", { hidden: true })
    .action((words: readonly string[]) => console.log(completions(program, words).join("\n")));
}
