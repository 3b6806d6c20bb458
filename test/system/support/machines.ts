import { expect } from "vitest";
import { outputOf } from "./command.ts";
import { eventually, FLOTILLA, type Host, type Kubectl, SANDBOX_IMAGE, shellPod } from "./host.ts";

export function createToken(host: Host, kubeconfig: string) {
  return outputOf(
    host.start([...FLOTILLA, "token", "create", "--kubeconfig", kubeconfig], { input: "" }),
    "token create",
  );
}

/** Runs `flotilla agent` on the host, with the same data directory each time, until its Node is Ready. */
export async function startAgent(host: Host, kubectl: Kubectl, flags: string[] = []) {
  const dataDir = `${host.dir}/agent`;
  const agent = host.start([...FLOTILLA, "agent", "--data-dir", dataDir, "--sandbox-image", SANDBOX_IMAGE, ...flags]);
  await eventually(() => expect(agent.output.stdout, agent.output.stderr).toContain("is running"));
  await untilNodeReady(kubectl, host.name);
  return { ...agent, dataDir };
}

export function untilNodeReady(kubectl: Kubectl, name: string) {
  return eventually(async () => {
    const { status } = await kubectl.get("node", name);
    expect(status.conditions.find(({ type }) => type === "Ready")).toMatchObject({ status: "True" });
  });
}

/** The path at which a witness answers with its own name and its client's address. */
export const WITNESS_PATH = "cgi-bin/who";

export function witnessPod(name: string, nodeName: string | undefined, container = {}) {
  const script = `mkdir -p /www/cgi-bin
cat >/www/${WITNESS_PATH} <<'END'
#!/bin/sh
printf 'Content-Type: text/plain\\r\\n\\r\\n%s %s\\n' $(hostname) $REMOTE_ADDR
END
chmod +x /www/${WITNESS_PATH}
head -c 300000 /dev/zero >/www/large
echo witness ${name} is listening
exec httpd -f -p 0.0.0.0:8080 -h /www`;
  const readinessProbe = { tcpSocket: { port: 8080 }, periodSeconds: 1 };
  const pod = shellPod(name, script, { container: { readinessProbe, ...container }, spec: { nodeName } });
  return { ...pod, metadata: { name, labels: { app: "witness", name } } };
}

export function serviceFor(name: string, selector: object | undefined, spec = {}) {
  const ports = [{ port: 80, targetPort: 8080 }];
  return { apiVersion: "v1", kind: "Service", metadata: { name }, spec: { selector, ports, ...spec } };
}
