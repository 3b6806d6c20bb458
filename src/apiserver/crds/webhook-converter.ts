import { ApiError } from "../../api/errors.ts";
import { describeFieldErrors } from "../../api/field-errors.ts";
import { isKubeObject, type KubeObject, withMetadata } from "../../api/object.ts";
import { objectMetaSchema } from "../../api/schema/builtin.ts";
import { conform } from "../../api/schema/conform.ts";
import type { WebhookConversion } from "../../api/types/apiextensions-v1.ts";
import { isList, valueAt } from "../../api/values.ts";
import { messageOf } from "../../environment/errors.ts";
import type { ServerContext } from "../context.ts";
import { validateAnnotations, validateLabels } from "../kinds/validation/metadata.ts";
import type { WebhookCaller } from "../webhooks/caller.ts";
import { type Converter, REVIEW_VERSIONS } from "./conversion.ts";

/** A whole list is converted in one call. */
const LIMITS = { timeoutMs: 30_000, maxReplyBytes: 256 * 1024 * 1024 };

/** Converts by sending a ConversionReview. A webhook may change an object's labels and annotations, but no other metadata. */
export function webhookConverter(server: ServerContext, caller: WebhookCaller, webhook: WebhookConversion): Converter {
  const version = webhook.conversionReviewVersions.find((each) => REVIEW_VERSIONS.includes(each));
  const review = { apiVersion: `apiextensions.k8s.io/${version}`, kind: "ConversionReview" };

  return async (objects, desiredAPIVersion) => {
    const uid = server.random.uuid();
    try {
      const request = { uid, desiredAPIVersion, objects };
      const reply = await caller.post(webhook.clientConfig ?? {}, { ...review, request }, LIMITS);
      if (version === "v1") {
        for (const [field, sent] of Object.entries(review)) expectAt(reply, [field], sent);
        expectAt(reply, ["response", "uid"], uid);
      }
      const results = resultsIn(reply, objects.length);
      return objects.map((original, index) => adopted(results[index], original, desiredAPIVersion));
    } catch (error) {
      const subject = `${objects[0]?.apiVersion}, Kind=${objects[0]?.kind}`;
      throw new ApiError(500, "", `conversion webhook for ${subject} failed: ${messageOf(error)}`);
    }
  };
}

function expectAt(value: unknown, path: readonly string[], expected: unknown): void {
  const found = valueAt(value, path);
  if (found !== expected) throw new Error(`expected ${path.join(".")} to be ${expected}, got ${JSON.stringify(found)}`);
}

function resultsIn(reply: unknown, count: number): readonly unknown[] {
  if (valueAt(reply, ["response", "result", "status"]) !== "Success") {
    const message = valueAt(reply, ["response", "result", "message"]);
    throw new Error(typeof message === "string" ? message : "response.result.status was not 'Success'");
  }
  const given = valueAt(reply, ["response", "convertedObjects"]);
  const results = isList(given) ? given : [];
  if (results.length !== count) throw new Error(`returned ${results.length} objects, expected ${count}`);
  return results;
}

function adopted(result: unknown, original: KubeObject, apiVersion: string): KubeObject {
  if (!isKubeObject(result)) throw new Error("returned an object without its apiVersion, kind or metadata");
  expectAt(result, ["apiVersion"], apiVersion);
  expectAt(result, ["kind"], original.kind);
  for (const field of ["name", "namespace", "uid"] as const)
    expectAt(result, ["metadata", field], original.metadata[field]);
  const { labels, annotations } = result.metadata;
  // This throws unless both map strings to strings, which their validation takes for granted.
  conform(objectMetaSchema(), { labels, annotations });
  const errors = [
    ...validateLabels("metadata.labels", labels ?? undefined),
    ...validateAnnotations("metadata.annotations", annotations ?? undefined),
  ];
  if (errors.length > 0) throw new Error(`returned invalid metadata: ${describeFieldErrors(errors)}`);
  return withMetadata({ ...result, metadata: original.metadata }, { labels, annotations });
}
