/** Docker, and some firewalls, make iptables drop whatever is forwarded. No rule in another table can overrule that. */

import type { NetworkNames } from "./names.ts";
import { runTool } from "./tools.ts";

function exceptionsFor({ bridge, tunnel }: NetworkNames): string[] {
  return [bridge, tunnel].flatMap((device) => [`FORWARD -i ${device} -j ACCEPT`, `FORWARD -o ${device} -j ACCEPT`]);
}

/** An iptables that is missing, or that this kernel does not support, drops nothing. */
function forwardRules(): Promise<string[]> {
  return runTool("iptables", ["-w", "-S", "FORWARD"]).then(
    (output) => output.split("\n"),
    () => [],
  );
}

export async function allowForwarding(names: NetworkNames): Promise<void> {
  const rules = await forwardRules();
  if (!rules.includes("-P FORWARD DROP")) return;
  for (const rule of exceptionsFor(names)) {
    if (!rules.includes(`-A ${rule}`)) await runTool("iptables", ["-w", "-A", ...rule.split(" ")]);
  }
}

export async function withdrawForwarding(names: NetworkNames): Promise<void> {
  const rules = await forwardRules();
  for (const rule of exceptionsFor(names)) {
    if (rules.includes(`-A ${rule}`)) await runTool("iptables", ["-w", "-D", ...rule.split(" ")]);
  }
}
