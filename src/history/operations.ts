/** A recorded event, back in the terms that the evaluator takes. */
import type { SemanticEvent, StateChange, SyscallEvent } from '../model/events';
import { ACTIONS, type Fact, type Operation, type SessionFacts, type Message } from '../model/operation';
import type { Rule } from '../model/rule';
import type { Call } from '../model/semantic';

/** Finds the tools that a call's program uses. */
export type CallReader = (name: string, input?: Record<string, unknown>) => Call;

/** The session as a state change left it. */
export function factsAt(
  { session, states }: Pick<StateChange, 'session' | 'states'>,
  profile: StateChange['profile'],
): SessionFacts {
  return {
    agent: session.agent,
    user: session.user,
    uid: session.uid,
    groups: profile?.groups ?? [],
    roots: profile?.roots ?? [],
    clouds: profile?.clouds,
    launched: session.origin === 'run',
    undo: session.undo,
    state: 'active',
    coverage: session.coverage,
    tampered: session.tampered ?? false,
    taint: session.taint_labels ?? [],
    // The kernel judges a session's first and last operations by the rules of an active one.
    states: states.map((state) => (state.startsWith('session.lifecycle.') ? 'session.lifecycle.active' : state)),
  };
}

function subjectOf({
  operation,
  category,
  resource,
  hosts = [],
  argv,
  notes,
  ret_val,
}: SyscallEvent): Partial<Operation> {
  if (operation === 'exec') return { path: resource, invoked: argv?.[0], argv };
  if (operation === 'resolve') return { hosts: [{ name: resource, trusted: true }] };
  if (operation === 'exit') return { exitCode: ret_val & 0x7f ? 128 + (ret_val & 0x7f) : (ret_val >> 8) & 0xff };
  if (category === 'file' || operation === 'persist-exec') return { path: resource };
  if (category !== 'network') return {};
  if (resource.startsWith('unix:')) return { path: resource.slice('unix:'.length) };
  const [, address, port] = /^\[?(.*?)\]?:(\d+)$/.exec(resource) ?? [];
  const trusted = !notes?.includes('untrusted-host');
  return { address, port: Number(port), hosts: hosts.map((name) => ({ name, trusted })) };
}

/**
 * Every decision that the kernel took for the event, the one that it reported first. A DNS answer has none. The log
 * does not say whether the other name of a rename existed, so that has none of a file's facts.
 */
export function operationsOf(event: SyscallEvent): Operation[] {
  const { notes = [], other_path: other } = event;
  const action = ACTIONS.find((name) => name === event.operation.replace(/:.*/, ''));
  if (!action || event.name === 'dns_answer') return [];
  const facts = [...(event.facts ?? [])] as Fact[];
  if (event.process === 'child') facts.push('child');
  if (notes.includes('taint-spared')) facts.push('upkeep');
  const by = event.by ?? [event.exe_path];
  const first: Operation = { action, ...subjectOf(event), by, untrusted: notes.includes('untrusted'), facts };
  if (event.content) first.content = event.content;
  if (event.also_reads) return [first, { ...first, action: 'read' }];
  if (!other || !notes.includes('renames')) return [first];
  const ofSession = facts.filter((fact) => fact !== 'preexisting' && !fact.startsWith('agent-'));
  return [first, { ...first, action: action === 'rename' ? 'write' : 'rename', path: other, facts: ofSession }];
}

/** Whether the kernel lets the rule take part. Two kinds of event are judged by only some of the rules. */
export function takesPart({ system, semantic, effect }: Rule, { notes }: SyscallEvent): boolean {
  if (notes?.includes('interpreted')) return semantic?.provenance !== undefined || effect === 'Allow';
  if (notes?.includes('resolver')) return (system?.cidr ?? system?.port) !== undefined;
  return true;
}

export function messageOf(event: SemanticEvent, callOf: CallReader): Omit<Message, 'taint'> {
  const { provider, tool_use: use, mcp_method: mcpMethod, db_query: query } = event;
  return { provider, call: use && { ...callOf(use.name, use.input), provider }, mcpMethod, query };
}
