import { type Overload, overload, SCANS } from "../overload.ts";
import { parseRequestUri, type UriParts } from "../string-formats.ts";
import { BuiltMap, CelList, fail, Opaque } from "../values.ts";

class Url extends Opaque {
  readonly typeName = "kubernetes.URL";
  readonly identity: string;
  readonly parts: UriParts;

  constructor(text: string) {
    super();
    this.identity = text;
    this.parts =
      parseRequestUri(text) ?? fail(`URL parse error during conversion from string: ${JSON.stringify(text)}`);
  }
}

export function urlLibrary(): Overload[] {
  return [
    overload("url(string): kubernetes.URL", (text: string) => new Url(text), SCANS),
    overload("isURL(string): bool", (text: string) => parseRequestUri(text) !== undefined, {
      growth: (text: string) => Math.floor(text.length / 100),
    }),
    overload(".getScheme(kubernetes.URL): string", ({ parts }: Url) => parts.scheme),
    overload(".getHost(kubernetes.URL): string", ({ parts }: Url) => parts.host),
    overload(".getHostname(kubernetes.URL): string", ({ parts }: Url) =>
      parts.host.replace(/:\d*$|^\[|\](:\d*)?$/g, ""),
    ),
    overload(".getPort(kubernetes.URL): string", ({ parts }: Url) => /:(\d*)$/.exec(parts.host)?.[1] ?? ""),
    overload(".getEscapedPath(kubernetes.URL): string", ({ parts }: Url) =>
      parts.path.replace(/[^\w\-.~!$&'()*+,;=:@/%[\]]+/g, (run) => percentEncoded(run)),
    ),
    overload(".getQuery(kubernetes.URL): map<string, list<string>>", queryOf),
  ];
}

function percentEncoded(text: string): string {
  return Buffer.from(text).toString("hex").toUpperCase().replace(/../g, "%$&");
}

function queryOf({ parts }: Url): BuiltMap {
  const values = new Map<string, string[]>();
  for (const [key, value] of new URLSearchParams(parts.query)) {
    const earlier = values.get(key);
    if (earlier) earlier.push(value);
    else values.set(key, [value]);
  }
  return new BuiltMap(Array.from(values, ([key, items]): [string, CelList] => [key, new CelList(items)]));
}
