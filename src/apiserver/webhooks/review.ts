/** One AdmissionReview: sent, checked, and turned into a refusal or a patch. */
import { type ApiError, internalError } from "../../api/errors.ts";
import { parseJson } from "../../api/json.ts";
import { errorOfStatus } from "../../api/status.ts";
import type { MutatingWebhook } from "../../api/types/admissionregistration-v1.ts";
import { isList, isRecord, type JsonRecord } from "../../api/values.ts";
import { messageOf } from "../../environment/errors.ts";
import type { WebhookCaller } from "./caller.ts";
import { describeRequest, type View } from "./request.ts";

/** A validating webhook has the same fields, apart from `reinvocationPolicy`. */
export type Webhook = MutatingWebhook;
export type Phase = "mutating" | "validating";

export const REVIEW_VERSIONS: readonly string[] = ["v1", "v1beta1"];
export const DEFAULT_TIMEOUT_SECONDS = 10;

type Answer = { readonly response: JsonRecord; readonly patch: readonly unknown[] };

/** Resolves to the operations of the webhook's patch, if it lets the request through, and otherwise throws. */
export async function review(
  caller: WebhookCaller,
  webhook: Webhook,
  view: View,
  phase: Phase,
): Promise<readonly unknown[]> {
  const { admission } = view;
  const answer = await ask(caller, webhook, view, phase).catch((error: unknown) => {
    const failure = `failed calling webhook "${webhook.name}": ${messageOf(error)}`;
    // A call that our own shutdown cut short says nothing about the webhook.
    if (webhook.failurePolicy !== "Ignore" || admission.server.signal.aborted) throw internalError(failure);
    admission.server.log.warn("a webhook failed open", { error: failure });
    return undefined;
  });
  if (answer === undefined) return [];

  const { allowed, status, warnings, auditAnnotations } = answer.response;
  for (const warning of isList(warnings) ? warnings : []) admission.warn(String(warning));
  for (const [key, value] of Object.entries(isRecord(auditAnnotations) ? auditAnnotations : {})) {
    admission.annotate?.(`${webhook.name}/${key}`, String(value));
  }
  if (allowed !== true) throw denial(webhook, isRecord(status) ? status : {});
  return answer.patch;
}

async function ask(caller: WebhookCaller, webhook: Webhook, view: View, phase: Phase): Promise<Answer> {
  const { clientConfig, admissionReviewVersions, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS } = webhook;
  const version = admissionReviewVersions.find((each) => REVIEW_VERSIONS.includes(each));
  const uid = view.admission.server.random.uuid();
  const request = { uid, ...describeRequest(view), object: view.object ?? null, oldObject: view.oldObject ?? null };
  const sent = { kind: "AdmissionReview", apiVersion: `admission.k8s.io/${version}`, request };
  const reply = await caller.post(clientConfig, sent, { timeoutMs: timeoutSeconds * 1000 }).catch((cause: unknown) => {
    throw new Error(`failed to call webhook: ${messageOf(cause)}`, { cause });
  });

  if (!isRecord(reply) || !isRecord(reply.response)) throw invalidReply("webhook response was absent");
  const { response } = reply;
  // v1beta1 asked for nothing but the verdict.
  if (version === "v1") {
    if (response.uid !== uid) throw invalidReply(`expected response.uid="${uid}", got "${response.uid ?? ""}"`);
    if (reply.kind !== sent.kind || reply.apiVersion !== sent.apiVersion) {
      throw invalidReply(`expected webhook response of ${sent.apiVersion}, Kind=${sent.kind}`);
    }
    checkPatchFields(response, phase);
  }
  return { response, patch: phase === "mutating" && response.allowed === true ? patchIn(response) : [] };
}

function invalidReply(problem: string): Error {
  return new Error(`received invalid webhook response: ${problem}`);
}

function checkPatchFields({ patch, patchType }: JsonRecord, phase: Phase): void {
  if (phase === "validating" && (patch || patchType)) {
    throw invalidReply(`validating webhook may not return response.${patch ? "patch" : "patchType"}`);
  }
  if (patch && !patchType) throw invalidReply("webhook returned response.patch but not response.patchType");
  if (patchType && !patch) throw invalidReply("webhook returned response.patchType but not response.patch");
  if (patch && patchType !== "JSONPatch") throw invalidReply(`unsupported patch type "${patchType}"`);
}

function patchIn({ patch }: JsonRecord): readonly unknown[] {
  if (!patch) return [];
  try {
    // Go writes an empty list of operations as null.
    const operations = parseJson(Buffer.from(String(patch), "base64").toString()) ?? [];
    if (!isList(operations)) throw new Error("it is not a list");
    return operations;
  } catch (cause) {
    throw new Error(`received undecodable patch in webhook response: ${messageOf(cause)}`, { cause });
  }
}

function denial({ name }: Webhook, status: JsonRecord): ApiError {
  const explanation = status.message || status.reason;
  const message = `admission webhook "${name}" denied the request${explanation ? `: ${explanation}` : " without explanation"}`;
  const code = Number(status.code);
  const isFailureCode = Number.isInteger(code) && code >= 400 && code <= 599;
  return errorOfStatus({ ...status, message, code: isFailureCode ? code : undefined }, 400);
}
