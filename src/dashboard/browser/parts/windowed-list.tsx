import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { go } from "../route.ts";

type Props<T> = {
  readonly label: string;
  readonly items: readonly T[];
  readonly rowHeight: number;
  /** The CSS grid tracks that the header and the rows share. */
  readonly columns: string;
  readonly header: ComponentChildren;
  /** Shown when there are no items. */
  readonly empty: ComponentChildren;
  readonly openId: string;
  cellsOf(item: T): ComponentChildren;
  /** The object whose details an item opens. The default is its own. */
  subjectOf?(item: T): string;
};

const SPARE_ROWS = 6;

function indexAfter(key: string, index: number, pageRows: number): number | undefined {
  return new Map([
    ["ArrowDown", index + 1],
    ["j", index + 1],
    ["ArrowUp", index - 1],
    ["k", index - 1],
    ["PageDown", index + pageRows],
    ["PageUp", index - pageRows],
    ["Home", 0],
    ["End", Number.POSITIVE_INFINITY],
  ]).get(key);
}

/** A list of any length that has elements only for the rows in sight. It is one stop for the Tab key. */
export function WindowedList<T extends { readonly id: string }>(props: Props<T>): VNode {
  const { items, rowHeight, subjectOf = ({ id }: T): string => id } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const list = useRef<HTMLDivElement>(null);
  const [topRow, setTopRow] = useState(0);
  // An id and not a position, so that the cursor stays on its row as others come and go.
  const [cursorId, setCursorId] = useState<string>();
  const cursor = Math.max(
    items.findIndex(({ id }) => id === cursorId),
    0,
  );
  const windowRows = Math.ceil(innerHeight / rowHeight);
  const first = Math.max(Math.min(topRow, items.length - windowRows) - SPARE_ROWS, 0);

  useLayoutEffect(() => {
    if (!document.activeElement?.matches("input, nav a")) list.current?.focus({ preventScroll: true });
  }, []);

  function open(item: T | undefined, subject?: string): void {
    setCursorId(item?.id);
    if (item) go({ open: subject ?? subjectOf(item) });
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === "Enter") open(items[cursor]);
    const box = scroller.current;
    const heightInSight = (box?.clientHeight ?? 0) - (list.current?.offsetTop ?? 0);
    const wanted = indexAfter(event.key, cursor, Math.floor(heightInSight / rowHeight));
    if (box === null || wanted === undefined || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const index = Math.max(Math.min(wanted, items.length - 1), 0);
    setCursorId(items[index]?.id);
    box.scrollTop = Math.min(Math.max(box.scrollTop, (index + 1) * rowHeight - heightInSight), index * rowHeight);
  }

  function onClick({ target }: MouseEvent): void {
    const dataOf = (name: string): string | undefined =>
      (target instanceof Element && target.closest(`[${name}]`)?.getAttribute(name)) || undefined;
    list.current?.focus({ preventScroll: true });
    open(items[Number(dataOf("aria-posinset")) - 1], dataOf("data-pod"));
  }

  return (
    <div
      class="list"
      ref={scroller}
      style={{ "--columns": props.columns, "--row-height": `${rowHeight}px` }}
      onScroll={({ currentTarget }) => setTopRow(Math.floor(currentTarget.scrollTop / rowHeight))}
    >
      <div class="list-header">{props.header}</div>
      <div
        id="list"
        ref={list}
        role="listbox"
        tabIndex={0}
        aria-label={props.label}
        aria-activedescendant={items.length > 0 ? `row-${cursor}` : undefined}
        style={{ height: `${items.length * rowHeight}px`, paddingTop: `${first * rowHeight}px` }}
        onKeyDown={onKeyDown}
        onClick={onClick}
      >
        {items.slice(first, first + windowRows + 2 * SPARE_ROWS).map((item, offset) => (
          <div
            key={item.id}
            id={`row-${first + offset}`}
            role="option"
            tabIndex={-1}
            class={first + offset === cursor ? "row cursor" : "row"}
            aria-selected={subjectOf(item) === props.openId}
            aria-posinset={first + offset + 1}
            aria-setsize={items.length}
          >
            {props.cellsOf(item)}
          </div>
        ))}
      </div>
      {items.length === 0 && props.empty}
    </div>
  );
}
