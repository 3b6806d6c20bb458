import { Command } from "commander";
import { addAgentCommand } from "./agent.ts";
import { addCompletionCommand } from "./completion.ts";
import { withExamples } from "./connect.ts";
import { addDashboardCommand } from "./dashboard.ts";
import { addDrainCommand } from "./drain.ts";
import { addFleetCommands } from "./fleet.ts";
import { addHubCommand } from "./hub.ts";
import { addResetCommand } from "./reset.ts";
import { addRollingUpdateCommand } from "./rolling-update.ts";
import { addRolloutCommand } from "./rollout.ts";
import { addRunCommand } from "./run.ts";
import { addScaleCommand } from "./scale.ts";
import { addSnapshotCommand } from "./snapshot.ts";
import { addTokenCommand } from "./token.ts";
import { addUpCommand } from "./up.ts";
import { addValidateCommand } from "./validate.ts";
import { addWaitCommand } from "./wait.ts";
import { addWhyCommand } from "./why.ts";

export function createProgram(): Command {
  const program = new Command("flotilla")
    .description("Kubernetes and a Karmada-compatible federation in one process")
    .showSuggestionAfterError();

  // Each of these only declares its flags, and imports its logic when it is run.
  addUpCommand(program);
  addHubCommand(program);
  addAgentCommand(program);
  addTokenCommand(program);
  addScaleCommand(program);
  addRollingUpdateCommand(program);
  addWaitCommand(program);
  addWhyCommand(program);
  addValidateCommand(program);
  addDrainCommand(program);
  addFleetCommands(program);
  addRolloutCommand(program);
  addSnapshotCommand(program);
  addResetCommand(program);
  addRunCommand(program);
  addDashboardCommand(program);
  addCompletionCommand(program);
  withExamples(program, [
    "flotilla up --runtime process --apply examples/hello.yaml",
    "flotilla hub --members eu,us,ap --runtime simulated",
    "flotilla run -- kubectl get nodes",
    "flotilla help scale",
  ]);
  return program;
}
