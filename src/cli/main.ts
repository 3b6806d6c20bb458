import { Command } from "commander";
import { ApiError } from "../api/errors.ts";
import { ConnectionError } from "../client/http-transport.ts";
import { UserError } from "../environment/errors.ts";
import { addAgentCommand } from "./agent.ts";
import { addCompletionCommand } from "./completion.ts";
import { addDashboardCommand } from "./dashboard.ts";
import { addDrainCommand } from "./drain.ts";
import { addFleetCommands } from "./fleet.ts";
import { addHubCommand } from "./hub.ts";
import { addResetCommand } from "./reset.ts";
import { addRollingUpdateCommand } from "./rolling-update.ts";
import { addRunCommand } from "./run.ts";
import { addScaleCommand } from "./scale.ts";
import { addSnapshotCommand } from "./snapshot.ts";
import { addTokenCommand } from "./token.ts";
import { addUpCommand } from "./up.ts";
import { addValidateCommand } from "./validate.ts";
import { addWaitCommand } from "./wait.ts";
import { addWhyCommand } from "./why.ts";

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
addSnapshotCommand(program);
addResetCommand(program);
addRunCommand(program);
addDashboardCommand(program);
addCompletionCommand(program);

try {
  await program.parseAsync();
} catch (error) {
  const isExpected = error instanceof UserError || error instanceof ApiError || error instanceof ConnectionError;
  // Anything else is a bug, and its stack is what a report needs.
  console.error(isExpected ? `flotilla: ${error.message}` : error);
  process.exitCode = 1;
}
