import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useId, useLayoutEffect, useRef, useState } from 'preact/hooks';

const OVERSCAN = 8;

interface Props {
  label: string;
  total: number;
  rowHeight: number;
  row(index: number): ComponentChildren;
  /** Scrolled into view when it changes. */
  selected?: number;
  /** Escape selects nothing. */
  onSelect(index: number | undefined): void;
  /** Keeps the last row in view as rows are added. */
  pinned?: boolean;
  onScroll?(firstRow: number, atEnd: boolean): void;
}

function destination(key: string, from: number, page: number, total: number): number | undefined {
  const moves: Record<string, number> = {
    ArrowDown: from + 1,
    ArrowUp: from - 1,
    PageDown: from + page,
    PageUp: from - page,
    Home: 0,
    End: total,
  };
  const to = moves[key];
  return to === undefined || total === 0 ? undefined : Math.min(Math.max(to, 0), total - 1);
}

/** A list box of any length, of which only the rows in view exist. */
export function WindowedList(props: Props): JSX.Element {
  const { label, total, rowHeight, row, selected, onSelect, pinned, onScroll } = props;
  const id = useId();
  const box = useRef<HTMLDivElement>(null);
  const [top, setTop] = useState(0);
  const [height, setHeight] = useState(0);
  const lastTop = useRef(0);

  function noteScroll({ scrollTop, clientHeight, scrollHeight }: HTMLElement): void {
    // A scroll is reported a frame late, and the box may have shrunk meanwhile. Only scrolling up leaves the end.
    const held = pinned === true && scrollTop >= lastTop.current;
    lastTop.current = scrollTop;
    setTop(scrollTop);
    onScroll?.(Math.floor(scrollTop / rowHeight), held || scrollTop + clientHeight > scrollHeight - rowHeight / 2);
  }

  function scrollTo(position: number): void {
    if (!box.current) return;
    box.current.scrollTop = position;
    noteScroll(box.current);
  }

  useEffect(() => {
    const observer = new ResizeObserver(() => setHeight(box.current?.clientHeight ?? 0));
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    if (pinned) scrollTo(total * rowHeight);
  }, [pinned, total, height]);

  useLayoutEffect(() => {
    if (selected === undefined || !box.current) return;
    const { scrollTop, clientHeight } = box.current;
    const wanted = selected * rowHeight;
    const nearest = Math.min(Math.max(scrollTop, wanted + rowHeight - clientHeight), wanted);
    scrollTo(Math.abs(nearest - scrollTop) > rowHeight ? wanted - clientHeight / 2 : nearest);
  }, [selected, height]);

  const inView = Math.floor(top / rowHeight);
  const page = Math.floor(height / rowHeight);
  const first = Math.max(0, inView - OVERSCAN);
  const end = Math.min(total, inView + page + OVERSCAN);

  function onKeyDown(event: KeyboardEvent): void {
    const to = destination(event.key, selected ?? inView - 1, page, total);
    if (to === undefined && event.key !== 'Escape') return;
    event.preventDefault();
    onSelect(to);
  }

  return (
    <div
      ref={box}
      class="list"
      role="listbox"
      tabIndex={0}
      aria-label={label}
      aria-activedescendant={selected === undefined ? undefined : `${id}-${selected}`}
      onKeyDown={onKeyDown}
      onScroll={(event) => noteScroll(event.currentTarget)}
    >
      <div style={{ height: `${total * rowHeight}px`, paddingTop: `${Math.min(first, total) * rowHeight}px` }}>
        {Array.from({ length: end - first }, (_, at) => first + at).map((index) => (
          <div
            key={index}
            id={`${id}-${index}`}
            role="option"
            aria-selected={index === selected}
            aria-posinset={index + 1}
            aria-setsize={total}
            style={{ height: `${rowHeight}px` }}
            onClick={() => onSelect(index)}
          >
            {row(index)}
          </div>
        ))}
      </div>
    </div>
  );
}
