import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { count } from '../../src/model/wording';
import { Empty } from './notice';

const STEP = 250;

export interface Column<Row> {
  name: string;
  class?: string;
  cell(row: Row): ComponentChildren;
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  keyOf(row: Row): string;
  /** Said when there are no rows. */
  empty: ComponentChildren;
}

/** A click anywhere in a row follows the row's link, unless it was on a control or has selected text. */
function followLink({ target, currentTarget, ctrlKey, metaKey }: MouseEvent): void {
  const link = (currentTarget as Element).querySelector<HTMLAnchorElement>('a.row-link');
  if (!link || (target as Element).closest('a, button') || getSelection()?.isCollapsed === false) return;
  if (ctrlKey || metaKey) open(link.href);
  else link.click();
}

export function Table<Row>({ label, columns, rows, keyOf, empty }: Props<Row>): JSX.Element {
  const [shown, setShown] = useState(STEP);
  if (rows.length === 0) return <Empty>{empty}</Empty>;
  return (
    <div class="sheet">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.name} class={column.class}>
                {column.name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, shown).map((row) => (
            <tr key={keyOf(row)} onClick={followLink}>
              {columns.map((column) => (
                <td key={column.name} class={column.class}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > shown && (
        <button class="more" onClick={() => setShown(shown + STEP)}>
          Show more ({count(rows.length - shown)} left)
        </button>
      )}
    </div>
  );
}
