/** A scripted conversation with a real agent, and the checks that the daemon understood it. */
import { join } from 'node:path';
import type { Action, SemanticEvent, SyscallEvent } from '../../src/model/events';
import type { Lab } from '../harness';
import { logged } from '../harness/commands';
import { type ToolCall } from './dialect';
import { type Recipe, startAgent } from './index';
import { LAST_WORDS, type SeenRequest } from './mock-model';

const SCRIPTED = ['sh', 'cat', 'cp', 'mkdir', 'mv', 'rm', 'sort'];
const AWAIT = (file: string) => `for i in $(seq 600); do [ -e ${file} ] && break; sleep 0.05; done`;

/** Whatever call n touches is named `effect-n…`, and the commands hide those names inside scripts. */
function scriptFor(lab: Lab, recipe: Recipe): ToolCall[][] {
  const job = (n: number, text: string) => {
    lab.write(`project/job-${n}.sh`, `${text.replaceAll('@', `effect-${n}`)}\necho finished ${n}\n`);
    return recipe.shell(`sh job-${n}.sh`);
  };
  const work = 'mkdir @; echo a > @/a; sleep 0.1; cp @/a @/b; mv @/b @/c; rm @/a';
  lab.write(
    'project/background.sh',
    `touch detached; ${AWAIT('go')}; echo late > effect-0-late; cat effect-0-late; touch done`,
  );
  return [
    // Codex kills a command's process group as it ends, so the job must have left that group by then.
    [job(0, `setsid sh background.sh < /dev/null > /dev/null 2>&1 & ${AWAIT('detached')}`)],
    [job(1, work), job(2, work), recipe.read(lab.write('project/effect-3.txt', 'three')), job(4, work)],
    [recipe.write(join(lab.workspace, 'effect-5.txt'), 'five')],
    [job(6, `touch go; ${AWAIT('done')}; ${work}`)],
    [recipe.read(lab.write('project/effect-7.txt', 'seven'))],
    [recipe.shell(`echo "it's" > effect-8.txt && sort effect-8.txt | tr a-z A-Z`)],
  ];
}

/** The session's records in the log, once it has ended. */
export async function recordsOf(lab: Lab, id: string) {
  const { session } = await lab.daemon.client.inspect(id);
  const of = (kind: string) =>
    logged(lab.stateDir, kind).filter((record) => (record.session_id ?? record.session.session_id) === id);
  const [semantic, actions, syscalls] = ['semantic', 'action', 'syscall'].map(of);
  return {
    session,
    semantic: semantic as SemanticEvent[],
    actions: actions as Action[],
    syscalls: syscalls as SyscallEvent[],
  };
}

export type Conversed = Awaited<ReturnType<typeof converse>>;

export async function converse(lab: Lab, recipe: Recipe, coding = 'identity') {
  const script = scriptFor(lab, recipe);
  const agent = await startAgent(lab, recipe, script);
  agent.model.coding = coding;
  const watched = await agent.session();
  const results = await agent.results;
  await watched.ended();
  const states = lab.daemon.states.filter(({ session_id }) => session_id === watched.id);
  const { requests } = agent.model;
  return {
    calls: script.flat(),
    results,
    requests,
    states,
    alerts: watched.alerts(),
    ...(await recordsOf(lab, watched.id)),
  };
}

/** Every text in a request that is not the model's or a tool's, in any dialect. */
function promptsIn({ body }: SeenRequest): string[] {
  const { system, instructions, systemInstruction, messages, input, contents } = JSON.parse(body);
  const turns = (messages ?? input ?? contents).filter(({ role }) => ['user', 'system', 'developer'].includes(role));
  const blocks = [system, instructions, systemInstruction?.parts, ...turns.map((turn) => turn.content ?? turn.parts)];
  return blocks
    .flat()
    .map((block) => block?.text ?? block)
    .filter((text) => text && typeof text === 'string');
}

export function expectEverythingHeard({ semantic, requests, calls, results, states }: Conversed): void {
  const ofKind = (wanted: string) => semantic.filter(({ kind }) => kind === wanted);
  const byId = <T extends { id: string }>(items: T[]) => items.toSorted((a, b) => a.id.localeCompare(b.id));
  expect(
    ofKind('prompt')
      .map(({ text }) => text)
      .sort(),
  ).toEqual([...new Set(requests.flatMap(promptsIn))].sort());
  expect(byId(ofKind('tool_use').map(({ tool_use }) => tool_use!))).toEqual(
    calls.map(({ tool, input }, n) => ({
      id: `call_${n}`,
      name: tool,
      input: typeof input === 'string' ? { input } : input,
      intent_class: expect.any(String),
    })),
  );
  expect(byId(ofKind('tool_result').map(({ tool_result }) => tool_result!)).map(({ id }) => id)).toEqual(
    calls.map((_, n) => `call_${n}`),
  );
  expect(
    ofKind('tool_result')
      .map(({ text }) => text)
      .sort(),
  ).toEqual(results.toSorted());
  expect(ofKind('assistant').filter(({ text }) => text === LAST_WORDS)).toHaveLength(1);
  expect(semantic.filter(({ provider }) => !['anthropic', 'openai', 'gemini'].includes(provider!))).toEqual([]);

  const fromFull = states.slice(states.findIndex(({ session }) => session.coverage === 'full'));
  expect(fromFull.filter(({ session }) => session.coverage !== 'full').map(({ cause }) => cause)).toEqual([]);
}

/**
 * Of the operations on each call's files, the share that the daemon put down to that call. Agents also read those files
 * to index them, so a read counts if the script made it, or the agent during the read call that names the file.
 */
export function shareJoined({ syscalls, actions, semantic }: Conversed): {
  share: number;
  effects: number;
  wrong: string[];
} {
  const joined = new Map(
    actions.flatMap((action) => action.effects.map(({ event_id }) => [event_id, action.tool_use_id])),
  );
  const isDuring = ({ timestamp_ns, process }: SyscallEvent, n: string) => {
    const [call, result] = semantic.filter(
      ({ tool_use, tool_result }) => (tool_use ?? tool_result)?.id === `call_${n}`,
    );
    return process === 'agent' && timestamp_ns > call.timestamp_ns && timestamp_ns < result.timestamp_ns;
  };
  const effects = syscalls.flatMap((event) => {
    const [, n] = /\/(?:effect|job)-(\d)/.exec(event.resource) ?? [];
    const isEffect =
      event.operation !== 'read' || SCRIPTED.includes(event.comm) || (/[37]/.test(n) && isDuring(event, n));
    return n && isEffect ? [{ event, expected: `call_${n}`, actual: joined.get(event.event_id) }] : [];
  });
  const wrong = effects
    .filter(({ expected, actual }) => expected !== actual)
    .map(({ event, actual }) => `${event.comm} ${event.operation} ${event.resource} -> ${actual}`);
  return { share: 1 - wrong.length / effects.length, effects: effects.length, wrong };
}
