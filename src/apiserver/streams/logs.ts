import { Writable } from "node:stream";
import { ApiError, badRequest, internalError, invalidObject } from "../../api/errors.ts";
import { disallowed, type FieldError, invalid } from "../../api/field-errors.ts";
import type { RequestContext } from "../context.ts";
import { forward } from "../http/forward.ts";
import { type BodyWriter, type HttpRequest, type HttpResponse, textResponse } from "../http/message.ts";
import type { NodeDialer } from "./node-dialer.ts";
import { chosenContainer, isTrue, nodePath, requestedPod } from "./pod-lookup.ts";

const LOWEST = { tailLines: 0, limitBytes: 1, sinceSeconds: 1 };
const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/;
const MAX_REFUSAL_LENGTH = 50_000;

/** Checks the options, and gives them as the node's server takes them. */
function logOptions(query: URLSearchParams, podName: string): URLSearchParams {
  const options = new URLSearchParams();
  const errors: FieldError[] = [];
  for (const flag of ["follow", "previous", "timestamps"]) if (isTrue(query, flag)) options.set(flag, "true");
  for (const [name, lowest] of Object.entries(LOWEST)) {
    const text = query.get(name);
    if (text === null) continue;
    if (!/^[+-]?\d{1,19}$/.test(text)) throw badRequest(`${name}: parsing "${text}": invalid syntax`);
    const rule = lowest === 0 ? "must be greater than or equal to 0" : "must be greater than 0";
    if (Number(text) < lowest) errors.push(invalid(name, Number(text), rule));
    options.set(name, String(BigInt(text)));
  }
  const sinceTime = query.get("sinceTime");
  if (sinceTime) {
    if (!RFC_3339.test(sinceTime) || Number.isNaN(Date.parse(sinceTime))) {
      throw badRequest(`parsing time "${sinceTime}": it must look like 2030-01-01T00:00:00Z`);
    }
    if (options.has("sinceSeconds"))
      errors.push(disallowed("[]", "at most one of `sinceTime` or `sinceSeconds` may be specified"));
    options.set("sinceTime", sinceTime);
  }
  if (errors.length > 0) throw invalidObject({ group: "", kind: "PodLogOptions" }, podName, errors);
  return options;
}

function textOf(body: BodyWriter): Promise<string> {
  let text = "";
  const collector = new Writable({
    write(chunk, _, done) {
      text = (text + chunk).slice(0, MAX_REFUSAL_LENGTH);
      done();
    },
  });
  return new Promise((resolve) => {
    const finish = (): void => resolve(text.trim());
    body(collector.on("close", finish).on("error", finish));
  });
}

function refusalFrom(status: number, text: string, podName: string): ApiError {
  if (status === 400) return badRequest(text);
  if (status !== 404) return internalError(`the node answered ${status}: ${text}`);
  const message = `the server could not find the requested resource ( pods/log ${podName})`;
  return new ApiError(404, "NotFound", message, { name: podName, kind: "pods/log" });
}

export async function podLog(dialer: NodeDialer, request: HttpRequest, context: RequestContext): Promise<HttpResponse> {
  const options = logOptions(request.query, context.request.name ?? "");
  const pod = requestedPod(context);
  const container = chosenContainer(pod, request.query.get("container"));
  if (!pod.spec.nodeName) return { ...textResponse(""), status: 204 };

  const target = await dialer.target(pod.spec.nodeName, nodePath("containerLogs", pod, container, options));
  const answer = await forward({ ...request, upgrade: undefined }, target);
  if (answer.status === "upgraded" || typeof answer.body !== "function") return answer;
  if (answer.status !== 200) throw refusalFrom(answer.status, await textOf(answer.body), pod.metadata.name);
  return {
    status: 200,
    headers: { "content-type": "text/plain", "x-content-type-options": "nosniff" },
    body: answer.body,
  };
}
