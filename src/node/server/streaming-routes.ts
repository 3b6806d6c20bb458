/** The routes that switch protocols. They load the WebSocket library, so they are imported on first use. */
import { isExecuting } from "../runtimes/executing.ts";
import type { StreamChoice } from "../streaming/session.ts";
import { podNamed, runningContainer } from "./containers.ts";
import type { Upgrade } from "./handshake.ts";
import { servePortForward } from "./port-forward.ts";
import { Refusal } from "./refusal.ts";
import { serveCommand } from "./remote-command.ts";
import { isSet, type NodeRequest } from "./request.ts";

function chosenStreams(query: URLSearchParams): StreamChoice {
  const [stdin, stdout, tty] = [isSet(query, "input"), isSet(query, "output"), isSet(query, "tty")];
  const stderr = isSet(query, "error") && !tty;
  if (!stdin && !stdout && !stderr) throw new Refusal(400, "you must specify at least 1 of stdin, stdout, stderr");
  return { stdin, stdout, stderr, tty };
}

/** Serves `/exec/NAMESPACE/POD[/UID]/CONTAINER`, `/attach` likewise, and `/portForward/NAMESPACE/POD[/UID]`. */
export function serveUpgrade({ node: { view }, segments, query }: NodeRequest, upgrade: Upgrade): void {
  const [route, namespace = "", name = "", ...rest] = segments;
  const containerName = route === "portForward" ? "" : (rest.pop() ?? "");
  const pod = podNamed(view, namespace, name, rest[0]);
  if (!isExecuting(view.runtime)) {
    const remedy = "For real pods, use --runtime containerd or --runtime process.";
    throw new Refusal(400, `pod "${name}" runs on a simulated node, where nothing is executed. ${remedy}`);
  }
  const { streams } = view.runtime;

  if (route === "portForward") {
    const { sandbox } = pod;
    if (!sandbox?.isReady) throw new Refusal(500, `pod "${name}" is not running`);
    servePortForward(upgrade, query, (port) => streams.connect(sandbox.id, port));
    return;
  }
  const choice = chosenStreams(query);
  const { id } = runningContainer(pod, containerName);
  const command = query.getAll("command");
  if (route === "exec" && command.length === 0) throw new Refusal(400, "you must specify a command");
  serveCommand(upgrade, choice, () =>
    route === "exec" ? streams.exec(id, command, choice) : streams.attach(id, choice),
  );
}
