import { forbidden, internalError } from "../../api/errors.ts";
import { applyJsonPatch } from "../../api/patch/json-patch.ts";
import { deepEqual, isRecord, type JsonRecord } from "../../api/values.ts";
import { messageOf } from "../../environment/errors.ts";
import type { Admission, RepeatEarlier } from "../admission.ts";
import type { ServerContext } from "../context.ts";
import { WebhookCaller } from "./caller.ts";
import { Evaluator, testConditions } from "./evaluator.ts";
import { matchedResource } from "./matching.ts";
import { converted, type View, viewOf } from "./request.ts";
import { review, type Webhook } from "./review.ts";

/** Calls the webhooks that a request matches. */
export class Dispatcher {
  readonly #caller: WebhookCaller;

  constructor(server: ServerContext) {
    this.#caller = new WebhookCaller(server);
  }

  /**
   * One at a time, each seeing what the one before left. If any changed the object, there is one more round: the
   * built-in plugins, then those webhooks that ask for it and have not seen the object as it now is.
   */
  async mutate(
    webhooks: readonly Webhook[],
    admission: Admission,
    repeatEarlier: RepeatEarlier,
  ): Promise<JsonRecord | undefined> {
    let { object } = admission;
    const lastSeen = new Map<Webhook, JsonRecord | undefined>();
    for (const webhook of webhooks) {
      const view = await viewFor(webhook, { ...admission, object });
      if (view === undefined) continue;
      object = await this.#mutateOnce(webhook, view);
      if (webhook.reinvocationPolicy === "IfNeeded") lastSeen.set(webhook, object);
    }
    if (object === undefined || object === admission.object) return object;

    object = await repeatEarlier(object);
    for (const [webhook, seen] of lastSeen) {
      const view = deepEqual(seen, object) ? undefined : await viewFor(webhook, { ...admission, object });
      if (view) object = await this.#mutateOnce(webhook, view);
    }
    return object;
  }

  /** All at once. Of several refusals, the client gets that of the first webhook in order. */
  async validate(webhooks: readonly Webhook[], admission: Admission): Promise<void> {
    const verdicts = await Promise.allSettled(
      webhooks.map(async (webhook) => {
        const view = await viewFor(webhook, admission);
        if (view) await review(this.#caller, webhook, view, "validating");
      }),
    );
    for (const verdict of verdicts) if (verdict.status === "rejected") throw verdict.reason;
  }

  /** Returns the request's own object if the webhook changes nothing. */
  async #mutateOnce(webhook: Webhook, view: View): Promise<JsonRecord | undefined> {
    const { admission } = view;
    const patch = await review(this.#caller, webhook, view, "mutating");
    if (patch.length === 0) return admission.object;
    if (view.object === undefined || admission.operation === "CONNECT") {
      const problem = "attempted to modify the object, which is not supported for this operation";
      throw internalError(`admission webhook "${webhook.name}" ${problem}`);
    }
    try {
      const patched = applyJsonPatch(view.object, patch);
      const object = admission.decode(
        isRecord(patched) ? await converted(patched, view.resource, admission.resource) : patched,
      );
      return deepEqual(object, admission.object) ? admission.object : object;
    } catch (error) {
      throw internalError(`the patch of admission webhook "${webhook.name}" cannot be applied: ${messageOf(error)}`);
    }
  }
}

/** Undefined if the webhook is not to be called. */
async function viewFor(webhook: Webhook, admission: Admission): Promise<View | undefined> {
  const { rules = [], matchPolicy, namespaceSelector, objectSelector, matchConditions } = webhook;
  const resource = matchedResource(admission, { resourceRules: rules, matchPolicy, namespaceSelector, objectSelector });
  if (resource === undefined) return undefined;
  const view = await viewOf(admission, resource);
  if (matchConditions === undefined) return view;
  const { value: matches, error } = testConditions(matchConditions, new Evaluator(view));
  if (error !== undefined && webhook.failurePolicy !== "Ignore") {
    throw forbidden(admission.resource.type, admission.name, error);
  }
  return matches ? view : undefined;
}
