import { forbidden } from "../../api/errors.ts";
import { isBeingDeleted } from "../../api/object.ts";
import { qualifiedName } from "../../api/resource-type.ts";
import { CustomResourceDefinitions } from "../../api/types/apiextensions-v1.ts";
import type { Admission, AdmissionPlugin } from "../admission.ts";
import type { Transaction } from "../context.ts";
import type { PartFactory } from "../part.ts";
import { OnDemand } from "../webhooks/on-demand.ts";
import type { Checks } from "./checks.ts";
import { definitionResource } from "./definition.ts";
import { Lifecycle } from "./lifecycle.ts";
import { Serving } from "./serving.ts";

/** CustomResourceDefinitions, and the resources that they define. */
export const crdsPart: PartFactory = (server) => {
  let lifecycle: Lifecycle | undefined;

  const validation = new OnDemand(server.clock, () => import("./validation/all-checks.ts"));
  const checks = (): Checks => validation.loaded.allChecks;
  const definitions = definitionResource(checks);

  const plugin: AdmissionPlugin = {
    name: "CustomResourceDefinitions",
    // Validation hooks cannot wait for an import, so it is done here, in the step before them.
    mutate({ resource }) {
      const needsChecks = resource.custom !== undefined || resource.type === definitions.type;
      return needsChecks ? validation.load().then(() => undefined) : undefined;
    },
    commit: refuseWhileTerminating,
  };

  return {
    resources: [definitions],
    admission: [plugin],
    async bootstrap() {
      const serving = new Serving(server, checks);
      server.reader.onChange(CustomResourceDefinitions, (current, previous) => serving.follow(current, previous));
      lifecycle = new Lifecycle(server, serving);
    },
    run: async () => lifecycle?.run(),
  };
};

/** Runs just before the commit, so that no object can slip in behind the clean-up. */
function refuseWhileTerminating({ operation, resource, name }: Admission, transaction: Transaction): void {
  if (operation !== "CREATE" || resource.custom === undefined) return;
  const definition = transaction.peek(CustomResourceDefinitions, { name: qualifiedName(resource.type) });
  if (definition === undefined || !isBeingDeleted(definition)) return;
  throw forbidden(resource.type, name, "create not allowed while custom resource definition is terminating");
}
