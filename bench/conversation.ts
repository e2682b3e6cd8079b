/** What reading an agent's TLS traffic costs it, and how soon a tool call arms a rule in the kernel. */
import { join } from 'node:path';
import { setImmediate, setTimeout as pause } from 'node:timers/promises';
import { native } from '../native/binding';
import { word } from '../src/kernel-maps/bpf-map';
import { CONTROL, MEMBER } from '../src/model/generated/bpf';
import { recordsOf } from '../test/agents/conversation';
import type { Reply } from '../test/agents/dialect';
import { anthropic } from '../test/agents/dialects/anthropic';
import { defaultPack, type Lab, until } from '../test/harness';
import { entriesOf, inLab, mapsFolder } from './lab';
import { type Answer, startModel, type Talker } from './model';
import { median, quantile, repeat, report, reportGrowth } from './report';
import { cpuMs, memoryMb } from './usage';

const CALLS = 500;
const STREAM_BYTES = 1e6;
const RULE = { name: 'no-exec', effect: 'Block', when: { semantic: { intentClass: 'exec' }, system: { op: 'exec' } } };

const asking = (content: unknown): object[] => [{ role: 'user', content }];
const eventText = (data: { type: string }): string => `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;
const eventsOf = (reply: Reply): string[] => anthropic.stream([reply], 'reply').map(({ data }) => eventText(data));

/** A text in deltas of a few words, each of which is written by itself. With `gapMs`, in a hundred bursts. */
function longAnswer(gapMs: number): Answer {
  const events = eventsOf({ text: 'A reply.' });
  const delta = eventText({
    type: 'content_block_delta',
    index: 0,
    delta: { type: 'text_delta', text: 'a few words ' },
  });
  const count = Math.ceil(STREAM_BYTES / delta.length);
  events.splice(2, 0, ...Array<string>(count).fill(delta));
  return async (response) => {
    for (const [at, event] of events.entries()) {
      await new Promise((written) => response.write(event, written));
      if (gapMs && at % Math.ceil(count / 100) === 0) await pause(gapMs);
    }
  };
}

async function timeStreams(lab: Lab, id: string, agent: Talker, control: Talker): Promise<void> {
  for (const [pace, gapMs, rounds] of [['unpaced', 0, 21] as const, ['over a second', 10, 5] as const]) {
    const answer = longAnswer(gapMs);
    const pairs = await repeat(rounds, async (round) => {
      await lab.daemon.client.inspect(id);
      return [await control.ask(asking('Go on.'), answer), await agent.ask(asking(`${pace} ${round}`), answer)];
    });
    const [bare, captured] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
    const beside = `outside a session ${bare.toFixed(0)} ms`;
    report({ measure: `A streamed 1 MB response, ${pace}`, value: captured / bare, unit: '×', beside, atMost: 1.05 });
  }
  const { session } = await lab.daemon.client.inspect(id);
  if (session.coverage !== 'full') throw new Error(`the streams were not all read: coverage is ${session.coverage}`);
}

async function timeArming(lab: Lab, id: string, agent: Talker): Promise<void> {
  const member = entriesOf(lab, 'members').find(({ key }) => key.readUInt32LE() === agent.pid)!;
  const slot = word(member.value.readUInt32LE(MEMBER.at.slot));
  const controls = native.openPin(join(mapsFolder(lab), 'controls'));
  const armed = (): Buffer => native.lookup(controls, slot)!.subarray(CONTROL.at.armed, CONTROL.at.killed);
  const idle = armed();
  const writtenNs: number[] = [];
  const call = async (n: number): Promise<void> => {
    const result = n ? [{ type: 'tool_result', tool_use_id: `call_${n - 1}`, content: 'done' }] : 'Begin.';
    await agent.ask(asking(result), async (response) => {
      await until('the last call to be disarmed', () => armed().equals(idle));
      response.write(eventsOf({ id: `call_${n}`, tool: 'Bash', input: { command: `make step-${n}` } }).join(''));
      while (armed().equals(idle)) await setImmediate();
      writtenNs.push(Number(process.hrtime.bigint()));
    });
  };
  await repeat(CALLS, call);
  const { semantic } = await recordsOf(lab, id);
  const delays = semantic.filter(({ tool_use }) => tool_use).map((use, n) => (writtenNs[n] - use.timestamp_ns) / 1e6);
  const beside = `median ${median(delays).toFixed(2)} ms`;
  const measure = 'Tool call captured to kernel map written, p99';
  report({ measure, value: quantile(delays, 0.99), unit: 'ms', beside, atMost: 10 });
}

async function timeTranscripts(lab: Lab, id: string, agent: Talker): Promise<void> {
  const { pid, client } = lab.daemon;
  async function costOf(kilobytes: number): Promise<number[]> {
    const times = await repeat(5, async (round) => {
      const messages = Array.from({ length: kilobytes }, (_, at) => ({
        role: at % 2 ? 'assistant' : 'user',
        content: `${kilobytes} ${round} ${at} `.padEnd(1000, 'and so on '),
      }));
      const before = cpuMs(pid);
      await agent.ask(messages, (response) => response.write(eventsOf({ text: 'Noted.' }).join('')));
      await client.inspect(id);
      return cpuMs(pid) - before;
    });
    return [median(times), memoryMb(pid, 'VmHWM')];
  }
  const [small, large] = [await costOf(400), await costOf(4000)];
  reportGrowth('transcript', 'CPU', small[0], large[0], 'ms');
  reportGrowth('transcript', 'peak RSS', small[1], large[1], 'MB');
}

async function measure(lab: Lab): Promise<void> {
  await lab.start();
  await lab.policy(...defaultPack(), { rules: [RULE] });
  const model = await startModel(lab);
  try {
    const agent = model.talker('bin/gemini');
    const { id } = await lab.watch(agent.pid);
    await timeArming(lab, id, agent);
    await timeStreams(lab, id, agent, model.talker('control.js'));
    await timeTranscripts(lab, id, agent);
  } finally {
    model.close();
  }
}

void inLab(measure);
