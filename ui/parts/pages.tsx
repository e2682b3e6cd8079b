import type { JSX } from 'preact';
import { useState } from 'preact/hooks';

interface Pages {
  /** Undefined for the newest. */
  page?: string;
  /** Takes the page after this one, if there is one. */
  buttons(older?: string): JSX.Element;
}

/** The way back through an aggregator's pages. It starts over when `search` changes. */
export function usePages(search: string): Pages {
  const [gone, setGone] = useState({ search, pages: [] as string[] });
  const pages = gone.search === search ? gone.pages : [];
  return {
    page: pages.at(-1),
    buttons: (older) => (
      <span class="actions">
        {pages.length > 0 && <button onClick={() => setGone({ search, pages: pages.slice(0, -1) })}>Newer</button>}
        {older && <button onClick={() => setGone({ search, pages: [...pages, older] })}>Older</button>}
      </span>
    ),
  };
}
