/** Finds out whether an APIService's server answers, and what it serves. */
import { parseJson } from "../../api/json.ts";
import { groupVersionPath } from "../../api/request.ts";
import type { APIServiceCondition, APIServiceSpec } from "../../api/types/apiregistration-v1.ts";
import type { APIResource } from "../../api/types/meta-v1.ts";
import { isList, isRecord, type JsonRecord, valueAt } from "../../api/values.ts";
import { messageOf } from "../../environment/errors.ts";
import type { ServerContext } from "../context.ts";
import { originOf } from "../streams/addresses.ts";
import { locateService } from "../webhooks/service-address.ts";
import { type FrontProxy, serviceOf } from "./proxy.ts";

export type Availability = {
  readonly condition: APIServiceCondition;
  /** Undefined unless the server answered. */
  readonly resources?: readonly APIResource[];
};

const PASSED: APIServiceCondition = {
  type: "Available",
  status: "True",
  reason: "Passed",
  message: "all checks passed",
};

function failed(reason: string, message: string): Availability {
  return { condition: { type: "Available", status: "False", reason, message } };
}

export async function checkAvailability(
  server: ServerContext,
  proxy: FrontProxy,
  spec: APIServiceSpec,
): Promise<Availability> {
  const service = serviceOf(spec);
  const address = locateService(server, service);
  if ("reason" in address) return failed(address.reason, `${address.message} in "${service.namespace}"`);
  const path = groupVersionPath({ group: spec.group ?? "", version: spec.version ?? "" });
  try {
    const { status, text } = await proxy.probe(spec, address, path);
    if (status < 200 || status > 299) throw new Error(`bad status ${status}`);
    const listed = valueAt(parseJson(text), ["resources"]);
    return { condition: PASSED, resources: isList(listed) ? listed.filter(isRecord).map(resourceIn) : [] };
  } catch (error) {
    const url = originOf("https", address.host, address.port) + path;
    return failed("FailedDiscoveryCheck", `failing or missing response from ${url}: ${messageOf(error)}`);
  }
}

/** Whatever another server sends, our own discovery must stay readable. */
function resourceIn(entry: JsonRecord): APIResource {
  const text = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
  const texts = (value: unknown): string[] | undefined => (isList(value) ? value.map(String) : undefined);
  return {
    name: text(entry.name) ?? "",
    singularName: text(entry.singularName) ?? "",
    namespaced: entry.namespaced === true,
    group: text(entry.group),
    version: text(entry.version),
    kind: text(entry.kind) ?? "",
    verbs: texts(entry.verbs) ?? [],
    shortNames: texts(entry.shortNames),
    categories: texts(entry.categories),
  };
}
