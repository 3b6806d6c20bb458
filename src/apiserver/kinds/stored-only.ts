/** The warning for a kind that nothing in Flotilla acts on. It is given once, when an object is created. */
export function storedOnly(what: string, because: string): (object: unknown, previous: unknown) => string[] {
  return (_object, previous) => (previous ? [] : [`Flotilla stores ${what}, but ${because}`]);
}
