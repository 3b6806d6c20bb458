const REFERENCE = /\$\$|\$\(([^)]*)\)/g;

/** Replaces each `$(NAME)` that is defined, and `$$` with `$`. An unknown name is left as written. */
export function expand(text: string, variables: ReadonlyMap<string, string>): string {
  return text.replace(REFERENCE, (whole, name: string | undefined) =>
    name === undefined ? "$" : (variables.get(name) ?? whole),
  );
}

export function namesReferredTo(text: string): string[] {
  return [...text.matchAll(REFERENCE)].flatMap(([, name]) => name ?? []);
}
