/** What the page says when it has nothing, or not everything, to show. */
import type { ComponentChildren, VNode } from "preact";
import type { Link } from "../data/feed.ts";
import { groupBy, type Model, type Source } from "../data/model.ts";
import type { Route } from "../route.ts";
import { Logo } from "./sails.tsx";

export function Empty({ title, children }: { readonly title: string; readonly children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <Logo />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Loading(): VNode {
  return (
    <main class="loading" aria-busy="true">
      <Empty title="Loading…" />
    </main>
  );
}

export function SignedOut({ reason }: { readonly reason: string }): VNode {
  return (
    <main>
      <Empty title={reason}>
        <p>A link signs one browser in, once. This prints a new one, for the user of your kubeconfig:</p>
        <code class="command">flotilla dashboard</code>
      </Empty>
    </main>
  );
}

const HEADINGS = { refused: "You may not see", failed: "Cannot read", partial: "There are too many" } as const;
const NAMES_SHOWN = 5;

function someOf(names: readonly string[]): string {
  const distinct = [...new Set(names)];
  const more = distinct.length - NAMES_SHOWN;
  return distinct.slice(0, NAMES_SHOWN).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

function Problem({ heading, sources, advice }: { heading: string; sources: readonly Source[]; advice: string }): VNode {
  const members = sources.map(({ cluster }) => cluster).filter(Boolean);
  return (
    <details class="problem">
      <summary>
        {heading} {someOf(sources.map(({ resource }) => resource))}
        {members.length > 0 && ` in ${someOf(members)}`}. {advice}
      </summary>
      <ul>
        {sources.map(({ cluster, resource, state }) => (
          <li key={`${cluster}/${resource}`}>{"message" in state && state.message}</li>
        ))}
      </ul>
    </details>
  );
}

type ProblemsProps = { readonly model: Model | undefined; readonly link: Link; readonly route: Route };

/** One line for each sort of trouble with the feed, which unfolds into the API's own words. */
export function Problems({ model, link, route }: ProblemsProps): VNode {
  const byState = groupBy(model?.sources ?? [], ({ state }) => state.type);
  const adviceOn = (type: string, place: string | undefined): string => {
    if (type === "failed") return "What is shown of them may be out of date.";
    const mayBeConfined = type === "refused" && place === "own" && route.namespace === "";
    return mayBeConfined ? "If your access is limited to a namespace, enter it above." : "";
  };
  return (
    <div role="status">
      {link.type === "lost" && <p class="problem">{link.message} Trying again; what is shown may be out of date.</p>}
      {Object.entries(HEADINGS).flatMap(([type, heading]) =>
        [...groupBy(byState.get(type) ?? [], ({ cluster }) => (cluster ? "members" : "own"))].map(
          ([place, sources]) => (
            <Problem key={`${type}/${place}`} heading={heading} sources={sources} advice={adviceOn(type, place)} />
          ),
        ),
      )}
    </div>
  );
}
