import type { ComponentChildren, VNode } from "preact";
import type { Identity } from "../../protocol.ts";
import type { Model } from "../data/model.ts";
import { focusList } from "../parts/shortcuts.tsx";
import type { Route } from "../route.ts";

export type ViewProps = { readonly model: Model; readonly identity: Identity; readonly route: Route };

type HeadingProps = {
  readonly title: string;
  readonly children: ComponentChildren;
  readonly filter: string;
  onFilter(filter: string): void;
};

/** A view's title, a line that sums it up, and its filter. */
export function ViewHeading({ title, children, filter, onFilter }: HeadingProps): VNode {
  return (
    <div class="view-heading">
      <div>
        <h1>{title}</h1>
        <p class="summary">{children}</p>
      </div>
      <label class="field">
        <kbd>/</kbd>
        <input
          id="filter"
          type="search"
          aria-label="Filter"
          placeholder="Filter"
          autocomplete="off"
          value={filter}
          onInput={({ currentTarget }) => onFilter(currentTarget.value)}
          onKeyDown={({ key }) => (key === "Enter" || key === "ArrowDown") && focusList()}
        />
      </label>
    </div>
  );
}
