import type { JSX } from 'preact';
import type { DaemonStatus, RuleSummary } from '../../src/control/ports';
import type { RuleHits } from '../../src/model/history';
import { Charts } from '../chart/charts';
import { count, counted } from '../../src/model/wording';
import { mentions, when } from '../format';
import { useAnswer } from '../live';
import { Badge } from '../parts/badge';
import { Choice, Search } from '../parts/controls';
import { Notice, Problem } from '../parts/notice';
import { type Column, Table } from '../parts/table';
import { useChoice, useParam } from '../route';

type Row = RuleSummary & Partial<RuleHits> & { place: number };

const FILTERS = {
  Policies: ({ origin }: Row) => origin !== 'built-in',
  'With hits': ({ hits }: Row) => hits !== undefined,
  'Not enforced': ({ enforced }: Row) => !enforced,
  'Built-in': ({ origin }: Row) => origin === 'built-in',
};
type Filter = keyof typeof FILTERS;

const COLUMNS: Column<Row>[] = [
  { name: 'Rule', cell: ({ name }) => <b>{name}</b> },
  { name: 'Policy', cell: ({ policy_name }) => policy_name },
  { name: 'Effect', cell: ({ effect }) => <Badge word={effect} /> },
  { name: 'Agents', class: 'narrow', cell: ({ selector }) => (selector.includes('*') ? 'all' : selector.join(', ')) },
  {
    name: 'When it is enforced',
    class: 'wide',
    cell: (rule) => <span class={rule.enforced ? 'soft' : 'warn'}>{rule.when}</span>,
  },
  { name: 'Hits', class: 'number', cell: ({ hits }) => (hits ? <b>{count(hits)}</b> : <span class="faint">0</span>) },
  { name: 'Last hit', cell: ({ last }) => last && when(last) },
];

export function Policies({ status, beat }: { status: DaemonStatus; beat: number }): JSX.Element {
  const { data, error } = useAnswer('policies', {}, beat);
  const [filter, setFilter] = useChoice('show', Object.keys(FILTERS) as Filter[], 'Policies');
  const [text, setText] = useParam('q');
  const { version, rules, files, diagnostics } = status.policy;
  const hits = new Map(data?.hits.map((entry) => [`${entry.policy_name}\n${entry.rule_name}`, entry]));
  const rows = data?.rules
    .map((rule, place) => ({ ...rule, place, ...hits.get(`${rule.policy_name}\n${rule.name}`) }))
    .filter(FILTERS[filter])
    .filter((rule) => mentions(text, rule.name, rule.policy_name, rule.effect, rule.when, ...rule.selector));
  const charts = data?.charts.filter(({ builtIn }) => !builtIn) ?? [];

  return (
    <>
      <h1>
        Policies{' '}
        <small title={files.join('\n')}>
          {counted(rules, 'rule')} from {counted(files.length, 'file')}, in order of evaluation · version {version}
        </small>
      </h1>
      <Problem error={error} />
      {diagnostics.map(({ severity, text }) => (
        <Notice key={text} tone={severity === 'error' ? 'bad' : 'warn'}>
          {text}
        </Notice>
      ))}
      {charts.length > 0 && <Charts charts={charts} states={[]} changes={[]} />}
      <section class="card">
        <div class="toolbar">
          <Choice label="Show" options={Object.keys(FILTERS) as Filter[]} value={filter} onChange={setFilter} />
          <Search label="Search rules" value={text} onChange={setText} />
        </div>
        {rows && (
          <Table
            label="Rules"
            columns={COLUMNS}
            rows={rows}
            keyOf={({ place }) => `${place}`}
            empty="No rule matches."
          />
        )}
      </section>
    </>
  );
}
