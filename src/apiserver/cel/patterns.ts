import { RE2JS, RE2JSException } from "re2js";

/** When this many patterns are remembered, the oldest is forgotten. */
const MAX_CACHED_PATTERNS = 1000;
const cache = new Map<string, RE2JS | string>();

/** Compiles RE2's syntax, which matches in linear time whatever a user writes. A string says what is wrong. */
export function compilePattern(source: string): RE2JS | string {
  const cached = cache.get(source);
  if (cached !== undefined) return cached;
  const [oldest] = cache.keys();
  if (oldest !== undefined && cache.size >= MAX_CACHED_PATTERNS) cache.delete(oldest);
  const compiled = compileAfresh(source);
  cache.set(source, compiled);
  return compiled;
}

function compileAfresh(source: string): RE2JS | string {
  try {
    return RE2JS.compile(source);
  } catch (error) {
    if (error instanceof RE2JSException) return error.message;
    throw error;
  }
}
