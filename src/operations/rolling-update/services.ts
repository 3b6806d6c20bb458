import { hasLabels } from "../../api/labels.ts";
import { Services } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import { UserError } from "../../environment/errors.ts";
import { listIfAllowed } from "../listing.ts";
import type { Update } from "./following.ts";
import type { Controller } from "./marks.ts";
import { type Successor, templateOf } from "./successor.ts";

/**
 * A Service that selects by the label key would be left with no pods, because the update gives that label a new value.
 * A value that a manifest states is its author's choice.
 */
export async function refuseToStrandServices(update: Update, old: Controller, next: Successor): Promise<void> {
  const { namespace, manifest, deploymentLabelKey: key } = update.request;
  if (own(manifest?.spec.template?.metadata?.labels, key) === own(next.spec?.selector, key)) return;
  const oldLabels = templateOf(old).metadata?.labels;
  const services = (await listIfAllowed(update.operation.client, Services, { namespace })) ?? [];
  const stranded = services.find(({ spec: { selector = {} } }) => own(selector, key) && hasLabels(selector, oldLabels));
  if (stranded === undefined) return;
  throw new UserError(
    `Service ${stranded.metadata.name} selects these pods by the label ${key}, which the update would change. ` +
      "Pass another --deployment-label-key.",
  );
}
