import type { VNode } from "preact";
import type { Identity } from "../../protocol.ts";
import { ask } from "../data/api.ts";
import type { Link } from "../data/feed.ts";
import { useIsNarrow } from "../data/hooks.ts";
import type { Model } from "../data/model.ts";
import { formatNumber } from "../format.ts";
import { go, linkTo, type Route, VIEWS } from "../route.ts";
import { switchTheme } from "../theme.ts";
import { Logo } from "./sails.tsx";

type Props = {
  readonly identity: Identity;
  readonly route: Route;
  readonly model: Model | undefined;
  readonly link: Link;
  onHelp(): void;
};

/** It takes any text, because a user who is confined to a namespace cannot list namespaces. */
function NamespaceField({ route, model }: Pick<Props, "route" | "model">): VNode {
  const isNarrow = useIsNarrow();
  const known = new Set(model?.workloads.map(({ namespace }) => namespace));
  return (
    <label class="field">
      {!isNarrow && "Namespace"}
      <input
        id="namespace"
        aria-label="Namespace"
        list="namespaces"
        placeholder={isNarrow ? "Namespace" : "(all)"}
        autocomplete="off"
        spellcheck={false}
        ref={(input) => {
          if (input && input !== document.activeElement) input.value = route.namespace;
        }}
        onChange={({ currentTarget }) => go({ namespace: currentTarget.value.trim(), open: "" })}
      />
      <datalist id="namespaces">
        {[...known].map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </label>
  );
}

export function TopBar({ identity, route, model, link, onHelp }: Props): VNode {
  const titles = { overview: identity.isHub ? "Fleet" : "Cluster", pods: "Pods", nodes: "Nodes", events: "Events" };
  const counts = { overview: 0, pods: model?.pods.length ?? 0, nodes: model?.nodes.length ?? 0, events: 0 };
  return (
    <header class="top-bar">
      <span class="brand">
        <Logo /> Flotilla
      </span>
      <nav aria-label="Views">
        {VIEWS.map((view) => (
          <a key={view} href={linkTo({ view, open: "" })} aria-current={view === route.view ? "page" : undefined}>
            {titles[view]}
            {counts[view] > 0 && <span class="count"> {formatNumber(counts[view])}</span>}
          </a>
        ))}
      </nav>
      <NamespaceField route={route} model={model} />
      <span class="status" data-tone={link.type === "live" ? "good" : "bad"}>
        {link.type === "live" ? "Live" : "Offline"}
      </span>
      <span class="who clipped" title={`${identity.user} on ${identity.context}`}>
        {identity.user} <span class="faint">on {identity.context}</span>
      </span>
      <button type="button" class="plain" aria-label="Switch between light and dark" onClick={switchTheme}>
        <span class="half-moon" />
      </button>
      <button type="button" class="plain" aria-label="Keyboard shortcuts" onClick={onHelp}>
        ?
      </button>
      <button type="button" class="plain" onClick={() => ask("sign-out").finally(() => location.reload())}>
        Sign out
      </button>
    </header>
  );
}
