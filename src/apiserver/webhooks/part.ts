import { qualifiedName, type ResourceType } from "../../api/resource-type.ts";
import {
  type MutatingWebhookConfiguration,
  MutatingWebhookConfigurations,
  ValidatingWebhookConfigurations,
} from "../../api/types/admissionregistration-v1.ts";
import type { Admission, AdmissionPlugin } from "../admission.ts";
import type { PartFactory } from "../part.ts";
import { configurationResources } from "./configurations.ts";
import { isExempt } from "./matching.ts";
import { OnDemand } from "./on-demand.ts";
import type { Webhook } from "./review.ts";

/** Mutating and validating admission webhooks. */
export const webhooksPart: PartFactory = (server) => {
  const { reader, clock } = server;
  const validation = new OnDemand(clock, () => import("./validation.ts"));
  const dispatcher = new OnDemand(clock, async () => new (await import("./dispatcher.ts")).Dispatcher(server));

  /** In the order of their configurations' names. */
  function webhooksOf(type: ResourceType<MutatingWebhookConfiguration>): () => readonly Webhook[] {
    return reader.derived([type], () => reader.list(type).flatMap(({ webhooks = [] }) => webhooks));
  }
  const mutating = webhooksOf(MutatingWebhookConfigurations);
  const validating = webhooksOf(ValidatingWebhookConfigurations);
  const isSpared = (webhooks: readonly Webhook[], admission: Admission): boolean =>
    webhooks.length === 0 || isExempt(admission);

  const plugins: AdmissionPlugin[] = [
    validation.loaderFor([MutatingWebhookConfigurations, ValidatingWebhookConfigurations].map(qualifiedName)),
    {
      name: "MutatingAdmissionWebhook",
      mutate(admission, repeatEarlier) {
        if (isSpared(mutating(), admission)) return undefined;
        return dispatcher.load().then((loaded) => loaded.mutate(mutating(), admission, repeatEarlier));
      },
    },
    {
      name: "ValidatingAdmissionWebhook",
      validate(admission) {
        if (isSpared(validating(), admission)) return undefined;
        return dispatcher.load().then((loaded) => loaded.validate(validating(), admission));
      },
    },
  ];
  return {
    resources: configurationResources((webhooks) => validation.loaded.validateWebhooks(webhooks)),
    admission: plugins,
  };
};
