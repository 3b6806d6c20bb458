import type { User } from "../apiserver/identity.ts";
import type { Client } from "../client/client.ts";
import type { Environment } from "../environment/environment.ts";
import type { Informers } from "../reconcile/informers.ts";

/** A running API server, as the other parts of its process see it. */
export type ControlPlane = Environment & {
  readonly dataDir: string;
  readonly port: number;
  /** Shared by every component and local node. */
  readonly informers: Informers;
  /** Aborts when the control plane stops, which is after its nodes have. */
  readonly signal: AbortSignal;
  /** A client that calls straight into the server as this user. */
  clientFor(user: User, fieldManager: string): Client;
  /** Serves the API on one more address, such as the pod bridge's, at the same port. */
  listenOn(address: string): Promise<void>;
};
