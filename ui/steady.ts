import type { RefObject } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';

/** Long enough for a person to notice that something else is under the pointer. */
const SETTLE_MS = 1000;

/** A ref for an element, and whether that element has kept its place on the page for a moment. Scrolling is no move. */
export function useSteady<T extends HTMLElement>(): [RefObject<T | null>, boolean] {
  const element = useRef<T>(null);
  const top = useRef<number | undefined>(undefined);
  const [movedTo, setMovedTo] = useState<number>();

  useLayoutEffect(() => {
    const now = element.current?.offsetTop;
    if (top.current !== undefined && now !== top.current) setMovedTo(now);
    top.current = now;
  });
  useEffect(() => {
    if (movedTo === undefined) return;
    const timer = setTimeout(() => setMovedTo(undefined), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [movedTo]);
  return [element, movedTo === undefined];
}
