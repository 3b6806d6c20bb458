import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { parseJson, stringifyJson } from "../../src/api/json.ts";
import { Client } from "../../src/client/client.ts";
import { httpTransport } from "../../src/client/http-transport.ts";
import { launchCluster } from "../../src/cluster/launch.ts";
import { standardComponents, standardParts } from "../../src/cluster/standard.ts";
import { createLogger, formatRecord } from "../../src/environment/log.ts";
import { seededRandom } from "../../src/environment/random.ts";
import { VirtualClock } from "../../src/environment/virtual-clock.ts";
import { parseStoreChoice } from "../../src/store/choice.ts";
import { sendHttp } from "./http.ts";

/** A directory that is removed when the test ends. */
export async function scratchDirectory() {
  const directory = await mkdtemp(join(tmpdir(), "flotilla-test-"));
  onTestFinished(() => rm(directory, { recursive: true, force: true }));
  return directory;
}

let clustersStarted = 0;

/**
 * The real server, on the memory store, with frozen objects and a virtual clock. It stops when the test ends, and
 * fails the test if anything was logged as an error. Set FLOTILLA_TEST_LOG=debug to see its log.
 *
 * Options: `components` (default: all), `parts` (beside the standard ones), `nodes` (0), `nodeOptions`, `clock`,
 * `seed`, `dataDir`, `store` (as --store), `encryptionKeyFile`, `limits`, `auditLog`, `allowErrors`.
 */
export async function startTestCluster(options = {}) {
  const { components, parts = [], clock = new VirtualClock(), store = "memory", allowErrors = false } = options;
  const dataDir = options.dataDir ?? (await scratchDirectory());
  const logs = [];
  const printedLevel = process.env.FLOTILLA_TEST_LOG;
  const log = createLogger((record) => {
    logs.push(record);
    if (printedLevel) console.error(formatRecord(record));
  }, printedLevel ?? "warn");
  // A cluster that reopens a directory must not deal the same uids and names again.
  const seed = options.seed ?? (options.dataDir ? 1000 + ++clustersStarted : 1);

  const cluster = await launchCluster({
    name: "test",
    environment: { clock, random: seededRandom(seed), log },
    dataDir,
    bind: "127.0.0.1",
    port: 0,
    store: parseStoreChoice({ store, encryptionKeyFile: options.encryptionKeyFile }),
    freezeObjects: true,
    limits: options.limits,
    auditLog: options.auditLog,
    nodes: { count: options.nodes ?? 0, runtime: "simulated", dataDir, ...options.nodeOptions },
    parts: (credentials) => [...standardParts(credentials), ...parts],
    components: (credentials) => components ?? standardComponents(credentials),
  });
  onTestFinished(async () => {
    await cluster.stop();
    if (!allowErrors) expect(logs.filter(({ level }) => level === "error").map(formatRecord)).toEqual([]);
  });
  await clock.settle?.();

  return {
    ...cluster,
    clock,
    logs,
    /** A client in this process, as a user name (with groups) or a User. */
    clientAs: (user, groups = []) =>
      cluster.clientFor(
        typeof user === "string" ? { name: user, groups: [...groups, "system:authenticated"] } : user,
        "test",
      ),
    /** A client over HTTPS; the administrator unless `connection` says otherwise. */
    remoteClient: (connection = cluster.connection) =>
      new Client(httpTransport(connection, { name: "test", clock, signal: cluster.signal })),
    /**
     * One HTTPS request: `http("POST", path, { body, headers, token })` gives `{ status, headers, text, body }`.
     * An object body goes as JSON. With `token` no certificate is sent, and an empty token is anonymous.
     */
    async http(method, path, { body, headers = {}, token, connection = cluster.connection } = {}) {
      const isJson = body !== undefined && typeof body !== "string" && !(body instanceof Uint8Array);
      const { server, caCertificate } = connection;
      const response = await sendHttp(token === undefined ? connection : { server, caCertificate }, {
        method,
        path,
        body: isJson ? stringifyJson(body) : body,
        headers: {
          "user-agent": "test",
          ...(body === undefined ? {} : { "content-type": "application/json" }),
          ...(token ? { authorization: `Bearer ${token}` } : {}),
          ...headers,
        },
      });
      const text = response.bytes.toString();
      const isOneValue = response.headers["content-type"]?.includes("json") && !response.headers["content-encoding"];
      return {
        ...response,
        text,
        body: isOneValue && text && !/[?&]watch=/.test(path) ? parseJson(text, 1000) : undefined,
      };
    },
  };
}
