import { render, type VNode } from "preact";
import type { Identity } from "../protocol.ts";
import { App } from "./app.tsx";
import { ask, describeError, signIn } from "./data/api.ts";
import { SignedOut } from "./parts/notices.tsx";
import { fragment, linkTo } from "./route.ts";
import { restoreTheme } from "./theme.ts";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/chart.css";
import "./styles/details.css";
import "./styles/narrow.css";

async function firstPage(): Promise<VNode> {
  const token = fragment().get("token");
  let refusal: unknown;
  if (token !== null) {
    history.replaceState(null, "", linkTo({}));
    // A browser that opens its own link again still has its session, so a refusal is not yet the last word.
    refusal = await signIn(token).catch((error: unknown) => error);
  }
  try {
    return <App identity={await ask<Identity>("identity")} />;
  } catch (error) {
    return <SignedOut reason={describeError(refusal ?? error)} />;
  }
}

restoreTheme();
// Pasting a new link over this page changes only the fragment, which by itself loads nothing.
addEventListener("hashchange", () => fragment().has("token") && location.reload());
render(await firstPage(), document.body);
