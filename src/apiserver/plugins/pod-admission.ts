import { type ApiError, forbidden } from "../../api/errors.ts";
import { type Pod, Pods } from "../../api/types/core-v1.ts";
import type { Admission } from "../admission.ts";

/** The pod that is being created, if that is what the request does. */
export function newPodOf({ operation, subresource, object }: Admission): Pod | undefined {
  return operation === "CREATE" && subresource === undefined && Pods.is(object) ? object : undefined;
}

export function refusePod({ metadata }: Pod, why: string): ApiError {
  return forbidden(Pods, metadata.name || metadata.generateName, why);
}
