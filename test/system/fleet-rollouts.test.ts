import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { PropagationPolicies } from "../../src/api/fleet/policy.ts";
import { RolloutPolicies } from "../../src/api/fleet/rollout.ts";
import { Deployments } from "../../src/api/types/apps-v1.ts";
import { Client } from "../../src/client/client.ts";
import { httpTransport } from "../../src/client/http-transport.ts";
import { loadKubeconfig } from "../../src/client/kubeconfig.ts";
import { systemClock } from "../../src/environment/clock.ts";
import { joinCluster } from "../../src/operations/fleet/join.ts";
import { runCli, startCli } from "../support/cli.ts";
import { scratchDirectory, startTestCluster } from "../support/cluster.ts";
import { BAD, rolloutPolicy } from "../support/staged.ts";
import { changeTemplate, imageOf, named, workload } from "../support/workloads.ts";
import { eventually, FLOTILLA, type Host, startHost } from "./support/host.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const PAGE = readFileSync(`${ROOT}/docs/fleet-rollouts.md`, "utf8");

describe("the commands of docs/fleet-rollouts.md, as they are written, with real pods", () => {
  let host: Host;

  beforeAll(async () => {
    host = await startHost();
    const hubArguments = /`flotilla (hub .*?)`/.exec(PAGE)[1].split(" ");
    const hub = host.start([...FLOTILLA, ...hubArguments, "--data-dir", `${host.dir}/hub`]);
    await eventually(() => expect(hub.output.stdout, hub.output.stderr).toContain("export KUBECONFIG"));
  });
  afterAll(() => host.stop());

  function runBlockWith(example) {
    const [, commands] = [...PAGE.matchAll(/^```sh\n(.*?)^```$/gms)].find(([block]) => block.includes(example));
    const setUp = `cd "$1"; export HOME="$2" KUBECONFIG="$2/hub/kubeconfig"; node="$3" script="$4"
    flotilla() { "$node" "$script" "$@"; }`;
    return host.sh(`${setUp}\n${commands}`, ROOT, host.dir, ...FLOTILLA);
  }

  test("a good change is approved and completes, and a bad image is rolled back", async () => {
    const output = await runBlockWith("examples/staged-rollout.yaml");
    expect(output).toMatch(/AwaitingApproval.*exit 2.*approved.*Complete.*RolledBack.*exit 1/s);
    expect(output).toMatch(/changes in stages.* failed: in eu, .*cannot pull its image/);
  });

  test("a lone replica is drained to its backup", async () => {
    const output = await runBlockWith("examples/drain-cluster.yaml");
    expect(output).toMatch(/Would be replaced, then removed:\n {2}deployment\/ledger in default: 1 replica to us/);
    expect(output).toContain("Drained eu.");
  });

  test("replicas fail back after an uncordon", async () => {
    const output = await runBlockWith("examples/failback.yaml");
    expect(output).toMatch(/ap: 1 replica, 1 ready.*ap was given its share back/s);
  });
});

test("a hub that is killed as a bad image reaches the canary rolls it back when it starts again", async () => {
  const dataDir = await scratchDirectory();
  const kubeconfig = `${dataDir}/kubeconfig`;
  async function startHub() {
    const started = startCli(["hub", "--port", "0", "--data-dir", dataDir]);
    await started.printed(/export KUBECONFIG/);
    return started;
  }
  const rolloutStatus = () => runCli(["rollout", "status", "deployment/web", "-o", "json", "--kubeconfig", kubeconfig]);
  const first = await startHub();
  const lifetime = new AbortController();
  onTestFinished(() => lifetime.abort());
  const { connection } = await loadKubeconfig({ kubeconfig });
  const hub = new Client(httpTransport(connection, { name: "test", clock: systemClock, signal: lifetime.signal }));

  const seen = {};
  for (const [index, name] of ["eu", "us", "ap", "sa", "af"].entries()) {
    const member = await startTestCluster({ clock: systemClock, seed: index + 2, nodes: 1 });
    const { server: apiEndpoint, caCertificate: caBundle } = member.connection;
    await joinCluster(hub, member.client, { name, apiEndpoint, caBundle });
    seen[name] = [];
    const note = ({ object }) => {
      const image = imageOf(object.spec.template);
      if (seen[name].at(-1) !== image) seen[name].push(image);
      if (image === BAD.image) first.child.kill("SIGKILL");
    };
    void member.client.watch(Deployments, { namespace: "default" }, note, member.signal);
  }
  const policy = rolloutPolicy();
  await hub.create(RolloutPolicies, policy);
  await hub.create(PropagationPolicies, {
    metadata: named("web"),
    spec: { resourceSelectors: policy.spec.resourceSelectors },
  });
  await hub.create(Deployments, workload("web", { replicas: 2 }));
  await eventually(() => expect(Object.values(seen).flat()).toHaveLength(5));
  expect(await rolloutStatus()).toMatchObject({ code: 0 });

  await changeTemplate(hub, Deployments, "web", BAD);
  await first.done;
  expect(seen.eu).toEqual(["app:1", "bad:1"]);
  await startHub();
  const { code, stdout } = await rolloutStatus();
  expect(JSON.parse(stdout)).toMatchObject({ phase: "RolledBack", failure: expect.stringMatching(/^in eu, .*pull/) });
  expect(code).toBe(1);
  expect(seen).toEqual({ eu: ["app:1", "bad:1", "app:1"], us: ["app:1"], ap: ["app:1"], sa: ["app:1"], af: ["app:1"] });
});
