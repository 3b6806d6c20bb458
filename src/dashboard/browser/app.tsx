import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Identity } from "../protocol.ts";
import { useFeed } from "./data/feed.ts";
import { useTick } from "./data/hooks.ts";
import { Details } from "./details/details.tsx";
import { Actions } from "./parts/actions.tsx";
import { Loading, Problems, SignedOut } from "./parts/notices.tsx";
import { Shortcuts } from "./parts/shortcuts.tsx";
import { TopBar } from "./parts/top-bar.tsx";
import { useRoute, type View } from "./route.ts";
import { Activity } from "./views/activity.tsx";
import { Overview } from "./views/overview.tsx";
import { EventsView, NodesView, PodsView } from "./views/tables.tsx";
import type { ViewProps } from "./views/view.tsx";

const VIEW_COMPONENTS: Readonly<Record<View, (props: ViewProps) => VNode>> = {
  overview: Overview,
  pods: PodsView,
  nodes: NodesView,
  events: EventsView,
};

export function App({ identity }: { readonly identity: Identity }): VNode {
  const route = useRoute();
  const { model, link } = useFeed(route.namespace);
  const [isHelpOpen, setHelpOpen] = useState(false);
  useTick();
  useEffect(() => {
    document.title = `${identity.context} · Flotilla`;
  }, [identity]);
  if (link.type === "signed-out") return <SignedOut reason={link.message} />;

  const CurrentView = VIEW_COMPONENTS[route.view];
  return (
    <Actions>
      <TopBar identity={identity} route={route} model={model} link={link} onHelp={() => setHelpOpen(true)} />
      <Problems model={model} link={link} route={route} />
      {model === undefined || model.isLoading ? (
        <Loading />
      ) : (
        <div class="stage" data-link={link.type}>
          <CurrentView model={model} identity={identity} route={route} />
          {route.open && <Details key={route.open} model={model} id={route.open} />}
          {!route.open && route.view === "overview" && <Activity model={model} />}
        </div>
      )}
      <Shortcuts isHelpOpen={isHelpOpen} setHelpOpen={setHelpOpen} />
    </Actions>
  );
}
