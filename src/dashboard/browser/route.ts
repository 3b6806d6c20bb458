/** The place on the page lives in the address's fragment, so that reloading and going back work. */
import { useBrowserValue } from "./data/hooks.ts";

export const VIEWS = ["overview", "pods", "nodes", "events"] as const;
export type View = (typeof VIEWS)[number];

/** `open` is the id of the object whose details are shown. Empty text means none, or all namespaces. */
export type Route = { readonly view: View; readonly namespace: string; readonly open: string };

export function fragment(): URLSearchParams {
  return new URLSearchParams(location.hash.slice(1));
}

function currentRoute(): Route {
  const fields = fragment();
  const view = VIEWS.find((each) => each === fields.get("view")) ?? "overview";
  return { view, namespace: fields.get("namespace") ?? "", open: fields.get("open") ?? "" };
}

export function linkTo(changes: Partial<Route>): string {
  const fields = Object.entries({ ...currentRoute(), ...changes }).filter(([, value]) => value !== "");
  return `#${new URLSearchParams(fields)}`;
}

export function go(changes: Partial<Route>): void {
  location.hash = linkTo(changes);
}

export function useRoute(): Route {
  return useBrowserValue(currentRoute, window, "hashchange");
}
