import { invalid, required } from "../../api/field-errors.ts";
import { dnsSubdomainProblems } from "../../api/names.ts";
import type { ServiceReference, WebhookClientConfig } from "../../api/types/admissionregistration-v1.ts";
import { type FieldErrors, invalidIf, portNumber, present, requiredIf, VALID } from "../kinds/validation/fields.ts";

const URL_FORM = "; desired format: https://host[/path]";
/** Split by hand, since `URL` would repair what has to be refused. */
const URL_PARTS = /^(?:([a-z][a-z\d+.-]*):)?(?:\/\/(?:([^/?#]*)@)?([^/?#]*))?[^?#]*(?:\?([^#]*))?(?:#(.*))?$/is;

/** For admission webhooks and conversion webhooks alike. */
export function validateClientConfig(path: string, { url, service }: WebhookClientConfig): FieldErrors {
  if (url !== undefined && service === undefined) return validateUrl(`${path}.url`, url);
  if (service !== undefined && url === undefined) return validateService(`${path}.service`, service);
  return [required(path, "exactly one of url or service is required")];
}

function validateUrl(path: string, url: string): FieldErrors {
  const [, scheme = "", user, host = "", query = "", fragment = ""] = URL_PARTS.exec(url) ?? [];
  if (host !== "" && !URL.canParse(url)) return [required(path, `url must be a valid URL${URL_FORM}`)];
  return [
    ...invalidIf(scheme.toLowerCase() !== "https", path, scheme, `'https' is the only allowed URL scheme${URL_FORM}`),
    ...invalidIf(host === "", path, host, `host must be specified${URL_FORM}`),
    ...invalidIf(user !== undefined, path, user, "user information is not permitted in the URL"),
    ...invalidIf(fragment !== "", path, fragment, "fragments are not permitted in the URL"),
    ...invalidIf(query !== "", path, query, "query parameters are not permitted in the URL"),
  ];
}

function validateService(path: string, service: ServiceReference): FieldErrors {
  return [
    ...present(`${path}.name`, service.name),
    ...requiredIf(!service.namespace, `${path}.namespace`),
    ...portNumber(`${path}.port`, service.port),
    ...validateServicePath(`${path}.path`, service.path),
  ];
}

function validateServicePath(path: string, text = ""): FieldErrors {
  if (text === "" || text === "/") return VALID;
  const segments = text.slice(1).replace(/\/$/, "").split("/");
  const problems = segments.flatMap((segment, index) =>
    segment === ""
      ? [`segment[${index}] may not be empty`]
      : dnsSubdomainProblems(segment).map((problem) => `segment[${index}]: ${problem}`),
  );
  return [
    ...invalidIf(!text.startsWith("/"), path, text, "must start with a '/'"),
    ...problems.map((problem) => invalid(path, text, problem)),
  ];
}
