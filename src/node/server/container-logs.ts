import { existsSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { parseTimeMs } from "../../api/time.ts";
import { systemCodeOf } from "../../environment/errors.ts";
import { loggedContainer, podNamed } from "./containers.ts";
import { type LogQuery, readLog } from "./log-file.ts";
import { Refusal } from "./refusal.ts";
import { isSet, type NodeRequest } from "./request.ts";

const SIMULATED_LOG = "This pod runs on a simulated node. Nothing is executed, so there is no output.\n";

function count(query: URLSearchParams, name: string, least: number): number | undefined {
  const text = query.get(name);
  if (text === null) return undefined;
  if (!/^\d+$/.test(text) || Number(text) < least)
    throw new Refusal(400, `${name} must be a number of at least ${least}`);
  return Number(text);
}

function parseLogQuery(query: URLSearchParams, nowMs: number): LogQuery {
  const sinceSeconds = count(query, "sinceSeconds", 1);
  return {
    follow: isSet(query, "follow"),
    timestamps: isSet(query, "timestamps"),
    tailLines: count(query, "tailLines", 0),
    limitBytes: count(query, "limitBytes", 1),
    sinceMs: sinceSeconds === undefined ? parseTimeMs(query.get("sinceTime")) : nowMs - sinceSeconds * 1000,
  };
}

/** Serves `/containerLogs/NAMESPACE/POD/CONTAINER`. */
export async function serveLogs({ node, segments, query }: NodeRequest, response: ServerResponse): Promise<void> {
  const [, namespace = "", name = "", containerName = ""] = segments;
  const options = parseLogQuery(query, node.clock.nowMs());
  const { id, logPath } = loggedContainer(
    podNamed(node.view, namespace, name),
    containerName,
    isSet(query, "previous"),
  );
  if (logPath !== undefined && !existsSync(logPath))
    throw new Refusal(400, `unable to retrieve container logs for ${id}`);

  response.writeHead(200, { "content-type": "text/plain" }).flushHeaders();
  if (logPath === undefined) {
    response.end(SIMULATED_LOG.slice(0, options.limitBytes));
    return;
  }
  const isRunning = (): boolean =>
    node.view.findPod({ namespace, name })?.containers.some((each) => each.id === id && each.state !== "exited") ??
    false;
  try {
    await pipeline(
      readLog(logPath, options, () => !response.destroyed && isRunning()),
      response,
    );
  } catch (error) {
    if (systemCodeOf(error) !== "ERR_STREAM_PREMATURE_CLOSE") throw error;
  }
}
