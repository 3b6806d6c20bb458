import { expect, test } from "vitest";
import * as names from "./names.ts";

const long = "a".repeat(64);

test.each([
  ["dnsLabelProblems", "1-a", { A: "RFC 1123 label", "a.b": "must not contain dots", [long]: "63 characters" }],
  ["dns1035LabelProblems", "a-1", { "1a": "DNS-1035 label" }],
  ["dnsSubdomainProblems", `${long}.b`, { "a..b": "RFC 1123 subdomain", "a\n": "RFC 1123", [long.repeat(4)]: "253" }],
  ["qualifiedNameProblems", "x.io/A_b", { "/a": "prefix part", "a/": "name part", "a/b/c": "a qualified name" }],
  ["labelValueProblems", "", { "-a": "a valid label", [long]: "63 characters" }],
  ["pathSegmentProblems", "system:A", { "..": "may not be '..'", "a%b": "may not contain '%'" }],
  ["portNameProblems", "h2-c", { "80": "one letter", "a--b": "consecutive", "a-": "begin or end" }],
  ["configKeyProblems", ".env", { "..a": "must not start with '..'", "a/b": "a valid config key" }],
])("%s", (rule, valid, invalid) => {
  const problemsOf = new Map(Object.entries(names)).get(rule);
  expect(problemsOf(valid)).toEqual([]);
  for (const [text, says] of Object.entries(invalid)) expect(problemsOf(text)[0]).toContain(says);
});
