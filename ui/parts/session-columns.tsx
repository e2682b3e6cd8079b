import type { FleetSession } from '../../src/model/fleet';
import { count } from '../../src/model/wording';
import { when } from '../format';
import { Badge } from './badge';
import { Standing, Taint } from './standing';
import type { Column } from './table';

export const SESSION_COLUMNS: Column<FleetSession['session']>[] = [
  { name: 'State', cell: (session) => <Standing session={session} /> },
  { name: 'User', cell: ({ user }) => user },
  { name: 'Workspace', class: 'wide clip', cell: ({ workspace }) => <code title={workspace}>{workspace ?? '–'}</code> },
  { name: 'Coverage', cell: ({ coverage, coverage_cause }) => <Badge word={coverage} title={coverage_cause} /> },
  { name: 'Taint', cell: (session) => <Taint session={session} /> },
  { name: 'Started', cell: ({ start_time }) => when(start_time) },
  { name: 'Blocks', class: 'number', cell: ({ blocks }) => <b class={blocks ? 'bad' : 'faint'}>{count(blocks)}</b> },
];
