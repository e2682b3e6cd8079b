/** Which of a session's records the timeline shows. All of it is kept in the address. */
import { useEffect, useState } from 'preact/hooks';
import type { EventFilter } from '../../src/model/history';
import { useChoice, useParam } from '../route';

const VIEWS = {
  Summary: { atLeast: 'key' },
  Activity: { atLeast: 'effect' },
  Alerts: { kinds: ['alert'] },
  Everything: { kinds: ['semantic', 'syscall', 'alert', 'state', 'action'] },
} satisfies Record<string, EventFilter>;
type View = keyof typeof VIEWS;
export const VIEW_NAMES = Object.keys(VIEWS) as View[];

/** The choices of the filter by operation, and what each keeps. */
export const OPERATIONS = new Map([
  ['tool calls', ['tool_use']],
  ['prompts', ['prompt']],
  ['exec', ['exec']],
  ['read', ['read']],
  ['any change', ['write', 'mkdir', 'delete', 'rename', 'chmod', 'chown']],
  ['write', ['write']],
  ['delete', ['delete']],
  ['rename', ['rename']],
  ['connect', ['connect']],
  ['listen', ['listen']],
  ['resolve', ['resolve']],
  ['query', ['db_query']],
  ['exit', ['exit']],
]);

const TYPING_MS = 200;

type Setter<T> = (value: T) => void;

export interface Narrowing {
  /** What all of the others come to. */
  filter: EventFilter;
  view: View;
  setView: Setter<View>;
  typed: string;
  setTyped: Setter<string>;
  operation: string;
  setOperation: Setter<string>;
  pid?: number;
  setPid: Setter<number | undefined>;
  call: string;
  setCall: Setter<string>;
  /** Searches in place of every other filter. */
  searchFor: (text: string, operation?: string) => void;
}

export function useNarrowing(conversed: boolean): Narrowing {
  const [view, setView] = useChoice('show', VIEW_NAMES, conversed ? 'Summary' : 'Activity');
  const [typed, setTyped] = useParam('q');
  const [operation, setOperation] = useParam('op');
  const [process, setProcess] = useParam('pid');
  const [call, setCall] = useParam('call');
  const [text, setText] = useState(typed.trim());
  useEffect(() => {
    const timer = setTimeout(() => setText(typed.trim()), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);

  const pid = /^\d{1,9}$/.test(process) ? Number(process) : undefined;
  const narrow = { operations: OPERATIONS.get(operation), pid, call: call || undefined, text: text || undefined };
  // Someone who asks for something in particular wants its reads too.
  const isNarrowed = Object.values(narrow).some((value) => value !== undefined);
  const isAlerts = view === 'Alerts' && !narrow.operations;
  const filter: EventFilter = { ...VIEWS[isNarrowed && !isAlerts ? 'Everything' : view], ...narrow };

  return {
    ...{ filter, view, setView, typed, setTyped, operation, setOperation, pid, call, setCall },
    setPid: (next) => setProcess(next === undefined ? '' : String(next)),
    searchFor: (wanted, only = '') => {
      for (const clear of [setProcess, setCall]) clear('');
      if (view === 'Alerts') setView('Activity');
      setOperation(only);
      setTyped(wanted);
    },
  };
}
