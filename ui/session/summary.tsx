/** What the session did, in short lists. An item leads to its events. */
import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { RecordedSession } from '../../src/model/history';
import { describeSecret } from '../../src/model/secrets';
import { describeCounts, describeFile, describeUse, listed, type Listed, verbOf } from '../../src/model/summary';
import { count, counted, prose } from '../../src/model/wording';
import { useAnswer } from '../live';
import { Problem } from '../parts/notice';

const SHORT_LIST = 3;
/** A search for a long command goes by its start, since the summary may have cut it. */
const SEARCH_LENGTH = 80;

interface Item {
  lead?: string;
  text: string;
  note?: string;
  open?(): void;
}

interface ListProps {
  title: string;
  headline: ComponentChildren;
  of: Listed<Item>;
  whole: boolean;
  onMore(): void;
}

function List({ title, headline, of: { items, total }, whole, onMore }: ListProps): JSX.Element {
  const shown = whole ? items : items.slice(0, SHORT_LIST);
  const line = ({ lead, text, note }: Item): JSX.Element => (
    <>
      {lead && <span class={`lead is-${lead.split(' ')[0]}`}>{lead}</span>} <code class="clip">{text}</code>{' '}
      {note && <span class="faint">{note}</span>}
    </>
  );
  return (
    <section class="card" aria-label={title}>
      <h2>
        {title} <small class="clip">{total > 0 ? headline : 'none'}</small>
        {(whole ? total > SHORT_LIST : total > shown.length) && (
          <button aria-expanded={whole} onClick={onMore}>
            {whole ? 'fewer' : `+${count(total - shown.length)}`}
          </button>
        )}
      </h2>
      <ul>
        {shown.map((item, at) => (
          <li key={at} title={item.text}>
            {item.open ? (
              <button class="plain-button" onClick={() => item.open?.()}>
                {line(item)}
              </button>
            ) : (
              <div>{line(item)}</div>
            )}
          </li>
        ))}
        {whole && total > shown.length && <li class="faint">and {count(total - shown.length)} more</li>}
      </ul>
    </section>
  );
}

interface Props {
  session: RecordedSession;
  onSearch(text: string, operation?: string): void;
  onSelect(event: string): void;
}

export function Summary({ session, onSearch, onSelect }: Props): JSX.Element {
  const { data, error } = useAnswer('summary', { id: session.id }, session.records);
  const [whole, setWhole] = useState(false);
  if (!data) return error ? <Problem error={error} /> : <div class="summary" aria-busy="true" />;
  const { files, folded, commands, hosts, refusals, models, rotate } = data;
  const times = (n: number): string | undefined => (n > 1 ? `×${count(n)}` : undefined);
  const each = <T,>({ items, total }: Listed<T>, item: (one: T) => Item): Listed<Item> => ({
    items: items.map(item),
    total,
  });
  const changed = each(files, (file) => ({
    lead: file.change,
    text: describeFile(file),
    open: () => onSearch(file.path),
  }));
  const ignored = each(folded, ({ path, files: n }) => ({
    lead: 'folded',
    text: path,
    note: counted(n, 'file'),
    open: () => onSearch(path),
  }));
  const shared = { whole, onMore: () => setWhole(!whole) };

  return (
    <div class={`summary ${whole ? 'whole' : ''}`}>
      {rotate && (
        <List
          {...shared}
          title="Secrets to rotate"
          headline="the model has seen them"
          of={each(rotate, (secret) => ({ text: describeSecret(secret) }))}
        />
      )}
      <List
        {...shared}
        title="Files"
        headline={describeCounts(files) || 'only ignored or temporary ones'}
        of={{ items: [...changed.items, ...ignored.items], total: changed.total + ignored.total }}
      />
      <List
        {...shared}
        title="Commands"
        headline={count(commands.total)}
        of={each(commands, ({ name, times: n }) => ({
          text: prose(name),
          note: times(n),
          open: () => onSearch(prose(name).slice(0, SEARCH_LENGTH).split('\n')[0] ?? ''),
        }))}
      />
      <List
        {...shared}
        title="Refusals"
        headline={count(refusals.total)}
        of={each(refusals, (refusal) => ({
          lead: verbOf(refusal),
          text: refusal.operation,
          note: times(refusal.times),
          open: () => onSelect(refusal.alert_id),
        }))}
      />
      <List
        {...shared}
        title="Hosts"
        headline={count(hosts.total)}
        of={each(hosts, ({ name, times: n }) => ({
          text: name,
          note: times(n),
          open: () => onSearch(name.replace(/:\d+$/, ''), 'connect'),
        }))}
      />
      <List
        {...shared}
        title="Tokens"
        headline={session.coverage === 'full' ? '' : 'as far as they were read'}
        of={each(listed(models), (use) => ({ text: use.model, note: describeUse(use) }))}
      />
    </div>
  );
}
