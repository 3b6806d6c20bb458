import { badRequest, conflict, invalidObject, notFound } from "../../../api/errors.ts";
import { type KubeObject, withMetadata } from "../../../api/object.ts";
import { type ResourceType, splitApiVersion } from "../../../api/resource-type.ts";
import { formatTime } from "../../../api/time.ts";
import { type BoundObjectReference, type TokenRequest, TokenRequests } from "../../../api/types/authentication-v1.ts";
import { Nodes, Pods, Secrets, type ServiceAccount, ServiceAccounts } from "../../../api/types/core-v1.ts";
import type { TokenSigner } from "../../../pki/signed-tokens.ts";
import type { Reader, RequestContext } from "../../context.ts";
import { invalidIf } from "../../kinds/validation/fields.ts";
import { type ActionSubresource, defineAction } from "../../subresource.ts";
import { type AccountClaims, type Bindings, type BoundObject, encodeClaims, ISSUER } from "./claims.ts";

const DEFAULT_SECONDS = 3600;
const SHORTEST_SECONDS = 600;
const LONGEST_SECONDS = 2 ** 32;
/**
 * The lifetime that admission writes into every pod's token volume. Such a token is renewed hourly but stays valid
 * for a year, for the sake of programs that read it only once. It still ends with its pod.
 */
const POD_VOLUME_SECONDS = 3607;
const EXTENDED_SECONDS = 365 * 24 * 3600;

/** `serviceaccounts/token`: signs a token. Nothing is stored. */
export function tokenSubresource(signer: TokenSigner): ActionSubresource {
  return defineAction<TokenRequest>({
    body: TokenRequests,
    mayOmitName: true,
    defaults: (request) => ({
      ...request,
      spec: { ...request.spec, expirationSeconds: request.spec.expirationSeconds ?? DEFAULT_SECONDS },
    }),
    perform: (request, context) => issue(request, context, signer),
  });
}

async function issue(request: TokenRequest, context: RequestContext, signer: TokenSigner): Promise<TokenRequest> {
  const { reader, clock, random } = context.server;
  const { namespace = "", name = "" } = context.request;
  const account = existing(reader, ServiceAccounts, namespace, name);
  ensureValid(request, account);

  const { boundObjectRef, expirationSeconds } = request.spec;
  const audiences = request.spec.audiences?.length ? request.spec.audiences : [ISSUER];
  const bindings = boundObjectRef ? bindingsFor(reader, boundObjectRef, account) : {};
  const seconds = Number(expirationSeconds);
  const fromSeconds = Math.floor(clock.nowMs() / 1000);
  const untilSeconds = fromSeconds + seconds;
  const isExtended = bindings.pod && seconds === POD_VOLUME_SECONDS && audiences.every((each) => each === ISSUER);
  const claims: AccountClaims = {
    ...bindings,
    namespace,
    account: identify(account),
    audiences,
    id: random.uuid(),
    lifetime: isExtended
      ? { fromSeconds, untilSeconds: fromSeconds + EXTENDED_SECONDS, warnAfter: untilSeconds }
      : { fromSeconds, untilSeconds },
  };
  const token = await clock.track(signer.sign(encodeClaims(claims)));
  return {
    ...withMetadata(request, { namespace, ...identify(account), creationTimestamp: formatTime(clock.nowMs()) }),
    spec: { ...request.spec, audiences },
    status: { token, expirationTimestamp: formatTime(untilSeconds * 1000) },
  };
}

function ensureValid({ metadata, spec }: TokenRequest, account: ServiceAccount): void {
  const { name, uid } = account.metadata;
  if (metadata.uid && metadata.uid !== uid) {
    const why = `the UID in the token request (${metadata.uid}) does not match the UID of the service account (${uid})`;
    throw conflict({ group: TokenRequests.group, plural: TokenRequests.kind }, name, why);
  }
  const seconds = Number(spec.expirationSeconds);
  const path = "spec.expirationSeconds";
  const errors = [
    ...invalidIf(seconds < SHORTEST_SECONDS, path, seconds, "may not specify a duration less than 10 minutes"),
    ...invalidIf(seconds > LONGEST_SECONDS, path, seconds, "may not specify a duration larger than 2^32 seconds"),
  ];
  if (errors.length > 0) throw invalidObject(TokenRequests, undefined, errors);
}

function bindingsFor(reader: Reader, ref: BoundObjectReference, account: ServiceAccount): Bindings {
  const { group, version } = splitApiVersion(ref.apiVersion ?? "");
  const target = <T extends KubeObject>(type: ResourceType<T>): T => {
    const object = existing(reader, type, type.namespaced ? account.metadata.namespace : undefined, ref.name ?? "");
    if (!ref.uid || ref.uid === object.metadata.uid) return object;
    const why = `the UID in the bound object reference (${ref.uid}) does not match the UID in record. The object might have been deleted and then recreated`;
    throw conflict({ group, plural: type.kind }, object.metadata.name, why);
  };
  if (group === "" && ref.kind === "Secret") return { secret: identify(target(Secrets)) };
  if (group === "" && ref.kind === "Node") return { node: identify(target(Nodes)) };
  if (group !== "" || ref.kind !== "Pod") {
    throw badRequest(`cannot bind token to object of type ${group}/${version}, Kind=${ref.kind ?? ""}`);
  }
  const pod = target(Pods);
  const { serviceAccountName, nodeName } = pod.spec;
  if (serviceAccountName !== account.metadata.name) {
    throw badRequest(
      `cannot bind token for serviceaccount "${account.metadata.name}" to pod running with different serviceaccount name.`,
    );
  }
  const node = nodeName ? { name: nodeName, uid: reader.get(Nodes, { name: nodeName })?.metadata.uid } : undefined;
  return { pod: identify(pod), node };
}

function existing<T extends KubeObject>(
  reader: Reader,
  type: ResourceType<T>,
  namespace: string | undefined,
  name: string,
): T {
  const object = reader.get(type, { namespace, name });
  if (object === undefined) throw notFound(type, name);
  return object;
}

function identify({ metadata }: KubeObject): BoundObject {
  return { name: metadata.name, uid: metadata.uid };
}
