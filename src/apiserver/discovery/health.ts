import { noSuchRoute } from "../../api/errors.ts";
import { messageOf } from "../../environment/errors.ts";
import type { ServerContext } from "../context.ts";
import { type HttpRequest, type HttpResponse, textResponse } from "../http/message.ts";
import type { Route } from "../part.ts";

/** Resolves with what is wrong, if anything is. */
type Check = { readonly name: string; run(): Promise<string | undefined> };

const STORE_TIMEOUT_MS = 2000;
/** The server takes no connection before its start-up is complete, so any step of it that a script asks after is done. */
const START_UP_CHECKS = /^(poststarthook\/.+|informer-sync|autoregister-completion)$/;

/** Why the store cannot be used, or undefined if it answers in time and has made every write so far durable. */
export function storeProblem({ transact }: ServerContext): Promise<string | undefined> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, STORE_TIMEOUT_MS, `the store did not answer in ${STORE_TIMEOUT_MS / 1000} s`);
    void transact(() => {})
      .then(() => resolve(undefined))
      .catch((error: unknown) => resolve(messageOf(error)))
      .finally(() => clearTimeout(timer));
  });
}

/** Anyone may ask, so the answer says which check failed but not why. */
async function summary(endpoint: string, checks: readonly Check[], { query }: HttpRequest): Promise<HttpResponse> {
  const excluded = query.getAll("exclude").flatMap((names) => names.split(","));
  const lineFor = async ({ name, run }: Check): Promise<string> => {
    if (excluded.includes(name)) return `[+]${name} excluded: ok\n`;
    return (await run()) === undefined ? `[+]${name} ok\n` : `[-]${name} failed: reason withheld\n`;
  };
  const lines = await Promise.all(checks.map(lineFor));
  if (lines.some((line) => line.startsWith("[-]")))
    return textResponse(`${lines.join("")}${endpoint} check failed\n`, 500);
  return textResponse(query.has("verbose") ? `${lines.join("")}${endpoint} check passed\n` : "ok");
}

function routesOf(endpoint: string, checks: readonly Check[]): Route[] {
  async function single({ path }: HttpRequest): Promise<HttpResponse> {
    const name = path.slice(`/${endpoint}/`.length);
    const check = checks.find((candidate) => candidate.name === name);
    if (check === undefined && !START_UP_CHECKS.test(name)) throw noSuchRoute();
    const problem = await check?.run();
    return problem === undefined ? textResponse("ok") : textResponse(`internal server error: ${problem}\n`, 500);
  }
  return [
    { path: `/${endpoint}`, handle: (request) => summary(endpoint, checks, request) },
    { path: `/${endpoint}/*`, handle: single },
  ];
}

/** `/healthz`, `/livez` and `/readyz`. Whichever store is in use, its check has the name that Kubernetes gives it. */
export function healthRoutes(server: ServerContext): Route[] {
  const store = (): Promise<string | undefined> => storeProblem(server);
  // A restart would not mend the store, so being alive does not depend on it.
  const alive: Check[] = [{ name: "ping", run: async () => undefined }];
  const healthy: Check[] = [...alive, { name: "etcd", run: store }];
  const ready: Check[] = [
    ...healthy,
    { name: "etcd-readiness", run: store },
    { name: "shutdown", run: async () => (server.signal.aborted ? "the server is stopping" : undefined) },
  ];
  return [...routesOf("healthz", healthy), ...routesOf("livez", alive), ...routesOf("readyz", ready)];
}
