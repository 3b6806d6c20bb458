import type { Credentials } from "../pki/credentials.ts";
import type { Component } from "../reconcile/component.ts";
import { bootstrapTokenCleaner } from "./accounts/bootstrap-tokens.ts";
import { defaultAccountController, rootCaPublisher } from "./accounts/namespace-defaults.ts";
import { tokenSecretController } from "./accounts/token-secrets.ts";
import { certificateController } from "./certificates/controller.ts";
import { roleAggregationController } from "./roles/aggregation.ts";

/** The controllers behind accounts, roles and certificates. */
export function securityControllers(credentials: Credentials): Component[] {
  return [
    defaultAccountController,
    rootCaPublisher(credentials.ca.certificate),
    tokenSecretController(credentials),
    bootstrapTokenCleaner,
    roleAggregationController,
    certificateController(credentials.ca),
  ];
}
