import { isIP } from "node:net";
import { parseCidr, parseIp } from "../../api/ip.ts";
import { isDate, parseLooseDuration } from "./time.ts";

type Test = (text: string) => boolean;

export type UriParts = {
  readonly scheme: string;
  readonly host: string;
  readonly path: string;
  readonly query: string;
};

const URI = /^(?:([a-z][a-z\d+.-]*):(?:\/\/([^/?#]*))?)?([^?#]*)(?:\?([^#]*))?/i;
const HOST = /^(\[[^\]]*\]|[\w\-.~!$&'()*+,;=:<>"%\u0080-\uffff]*?)(:\d*)?$/;
const COLOR_LEVEL = String.raw`\s*(0|[1-9]\d?|1\d\d|2[0-4]\d|25[0-5])\s*`;
const MAILBOX = String.raw`([^\s"(),.:;<>@[\\\]]+(\.[^\s"(),.:;<>@[\\\]]+)*|"[^"]+")@[^\s"(),.:;<>@[\\\]]+(\.[^\s"(),.:;<>@[\\\]]+)*`;
const CARD_NUMBER =
  /^(4\d{12}(\d{3})?|5[1-5]\d{14}|6(011|5\d\d)\d{12}|3[47]\d{13}|3(0[0-5]|[68]\d)\d{11}|(2131|1800|35\d{3})\d{11})$/;
const MAX_HOSTNAME_BYTES = 255;

function matching(pattern: RegExp): Test {
  return (text) => pattern.test(text);
}

function uuid(version: string, variant: string): Test {
  const hex = "[\\da-f]";
  return matching(new RegExp(`^${hex}{8}-?${hex}{4}-?${version}${hex}{3}-?${variant}${hex}{3}-?${hex}{12}$`, "i"));
}

const FORMATS = new Map<string, Test>([
  ["bsonobjectid", matching(/^[\da-f]{24}$/i)],
  ["uri", (text) => parseRequestUri(text) !== undefined],
  ["email", matching(new RegExp(`^\\s*${MAILBOX}\\s*$|^[^<>@]*<${MAILBOX}>\\s*$`))],
  ["hostname", isHostname],
  ["ipv4", (text) => text.includes(".") && parseIp(text) !== undefined],
  ["ipv6", (text) => isIP(text) === 6 && !text.includes("%")],
  ["cidr", (text) => parseCidr(text) !== undefined],
  ["mac", isHardwareAddress],
  ["uuid", uuid("[\\da-f]", "[\\da-f]")],
  ["uuid3", uuid("3", "[\\da-f]")],
  ["uuid4", uuid("4", "[89ab]")],
  ["uuid5", uuid("5", "[89ab]")],
  ["isbn", (text) => isIsbn10(text) || isIsbn13(text)],
  ["isbn10", isIsbn10],
  ["isbn13", isIsbn13],
  ["creditcard", isCardNumber],
  ["ssn", matching(/^\d{3}[- ]\d\d[- ]\d{4}$/)],
  ["hexcolor", matching(/^#?([\da-f]{3}|[\da-f]{6})$/i)],
  ["rgbcolor", matching(new RegExp(`^rgb\\(${COLOR_LEVEL},${COLOR_LEVEL},${COLOR_LEVEL}\\)$`))],
  ["byte", (text) => text.length % 4 === 0 && /^[A-Za-z\d+/]+={0,2}$/.test(text)],
  ["password", () => true],
  ["date", isDate],
  ["datetime", isDateTime],
  ["duration", (text) => parseLooseDuration(text) !== undefined],
]);

/** The test for one of OpenAPI's string formats, if Kubernetes checks it. Dashes in its name do not count. */
export function findStringFormat(name: string): Test | undefined {
  return FORMATS.get(name.replaceAll("-", ""));
}

/** An absolute URL or an absolute path. Unlike `URL`, it keeps every part as it was written. */
export function parseRequestUri(text: string): UriParts | undefined {
  const [, scheme = "", authority = "", path = "", query = ""] = URI.exec(text) ?? [];
  const host = authority.slice(authority.lastIndexOf("@") + 1);
  const isAbsolute = scheme !== "" || path.startsWith("/") || text === "*";
  const hasBadPort = /:[^:\]]*$/.test(host) && !/:\d*$/.test(host);
  if (!isAbsolute || !HOST.test(host) || hasBadPort || /\p{Cc}/u.test(text) || /%(?![\da-f]{2})/i.test(path)) {
    return undefined;
  }
  return { scheme: scheme.toLowerCase(), host, path: path.startsWith("/") ? path : "", query };
}

function isDateTime(text: string): boolean {
  const [, date = ""] = /^(.{10})t([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[+-]\d\d:\d\d)$/i.exec(text) ?? [];
  return isDate(date);
}

/** A name of several labels ends in letters. A single label may have a dash only as its second character. */
function isHostname(text: string): boolean {
  if (Buffer.byteLength(text) > MAX_HOSTNAME_BYTES) return false;
  const labels = text.split(".");
  if (labels.some((label) => Buffer.byteLength(label) > 63)) return false;
  if (labels.length === 1) return /^[\d\p{S}\p{L}]-?[\d\p{S}\p{L}]*$/u.test(text);
  const last = labels.pop() ?? "";
  return /^\p{L}{2,}$/u.test(last) && labels.every((label) => /^(?!-)[\d\p{S}\p{L}-]+(?<!-)$/u.test(label));
}

function isHardwareAddress(text: string): boolean {
  const isGrouped = /^([\da-f]{2}([:-])([\da-f]{2}\2)+[\da-f]{2}|[\da-f]{4}(\.[\da-f]{4})+)$/i.test(text);
  return isGrouped && [6, 8, 20].includes(text.replace(/[:.-]/g, "").length / 2);
}

function weightedSum(digits: string, weigh: (digit: number, index: number) => number): number {
  return Array.from(digits, (digit, index) => weigh(digit === "X" ? 10 : Number(digit), index)).reduce((a, b) => a + b);
}

function isIsbn10(text: string): boolean {
  const digits = text.replace(/[\s-]/g, "");
  return /^\d{9}[\dX]$/.test(digits) && weightedSum(digits, (digit, index) => digit * (index + 1)) % 11 === 0;
}

function isIsbn13(text: string): boolean {
  const digits = text.replace(/[\s-]/g, "");
  return /^\d{13}$/.test(digits) && weightedSum(digits, (digit, index) => digit * (index % 2 ? 3 : 1)) % 10 === 0;
}

/** Luhn's check: every second digit from the right is doubled, and the digits of the results are summed. */
function isCardNumber(text: string): boolean {
  const digits = text.replace(/\D/g, "");
  const luhn = (digit: number, index: number): number =>
    (digits.length - index) % 2 === 0 ? ((digit * 2) % 10) + Math.floor(digit / 5) : digit;
  return CARD_NUMBER.test(digits) && weightedSum(digits, luhn) % 10 === 0;
}
