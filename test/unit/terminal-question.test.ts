import { Terminal } from '@xterm/headless';
import { AnswerReader, PAUSE_MS } from '../../src/cli/run/terminal/answer-reader';
import { choiceFor, type Question, viewOf } from '../../src/cli/run/terminal/question-view';
import { unfinishedEnd } from '../../src/cli/run/terminal/sequences';

const CSI = '\x1b[';

describe('reading an answer', () => {
  beforeEach(() => jest.useFakeTimers());
  afterEach(() => jest.useRealTimers());

  const wait = (ms: number) => jest.advanceTimersByTime(ms + 5);

  function reading() {
    const seen = { keys: [] as string[], replies: '', interrupts: 0 };
    const reader = new AnswerReader({
      ...{ onShown() {}, onReadiness() {}, onScroll() {} },
      onKey: (key) => seen.keys.push(key),
      onReply: (bytes) => (seen.replies += bytes),
      onInterrupt: () => seen.interrupts++,
    });
    const proof = reader.challenge.replaceAll(`H${CSI}6n`, 'R');
    return { reader, seen, proof };
  }

  /** Feeds the pieces to a reader that is ready, with the waits in between, and then lets all time pass. */
  function whenReady(...steps: (string | number)[]) {
    const { reader, seen, proof } = reading();
    for (const step of [proof, PAUSE_MS.first, ...steps, 60_000]) {
      if (typeof step === 'number') wait(step);
      else reader.feed(step);
    }
    return { ...seen, typed: reader.close() };
  }

  test.each([
    ['plain', ['o']],
    ['in capitals', ['O']],
    ["in kitty's encoding", [`${CSI}111u`]],
    ['with Num Lock, its text and its release', [`${CSI}111;129:1;111u`, 50, `${CSI}111;129:3u`]],
    ['after Shift', [`${CSI}57441;2u`, `${CSI}111:79;2u`]],
    ["in xterm's encoding", [`${CSI}27;2;79~`]],
    ["in Windows Terminal's", [`${CSI}79;24;111;1;0;1_`, `${CSI}79;24;111;0;0;1_`]],
    ['in two pieces', [`${CSI}11`, 20, '1u']],
    ['while the mouse moves', [`${CSI}<35;4;5M`, 'o', `${CSI}<35;5;5M`]],
  ])('a key counts: %s', (_, steps) => {
    expect(whenReady(...steps)).toMatchObject({ keys: ['o'], typed: '' });
  });

  test.each([
    ['a word', ['a', 200, 'n', 200, 'd']],
    ['a key a second after a word', ['so', 1000, 'o']],
    ['a paste', [`${CSI}200~o${CSI}201~`]],
    ['a paste that holds its own end', [`${CSI}200~${CSI}201~o${CSI}201~`]],
    ['a paste that stalls', [`${CSI}200~x`, 9000, 'o', 9000, `${CSI}201~`]],
    ['a key as the window gets the focus', [`${CSI}I`, 500, 'o']],
    ['a key that repeats', [`${CSI}111;1:2u`]],
    ['Alt and a key', ['\x1bo']],
    ["Alt and a key, in kitty's encoding", [`${CSI}111;3u`]],
  ])('this is typing, and is kept for the session: %s', (_, steps) => {
    const typed = steps.filter((step) => typeof step === 'string').join('');
    expect(whenReady(...steps)).toMatchObject({ keys: [], typed });
  });

  test.each([
    ['a title', '\x1b]lo\x1b\\'],
    ['a setting', '\x1bP1$ro\x1b\\'],
    ['an 8-bit string', '\x9dlo\x9c'],
    ["kitty's flags", `${CSI}?111u`],
    ['a position', `${CSI}5;5R`],
  ])("the terminal's report of %s is no key, and goes to the session", (_, reply) => {
    expect(whenReady(...reply)).toMatchObject({ keys: [], replies: reply, typed: '' });
  });

  test('the letters of an old mouse report are no keys', () => {
    expect(whenReady(...`${CSI}M oo`)).toMatchObject({ keys: [], typed: '' });
  });

  test('Escape by itself is a key, and Ctrl-C interrupts in any encoding and at any time', () => {
    expect(whenReady('\x1b').keys).toEqual(['escape']);
    expect(whenReady('x\x03', `${CSI}99;5u`)).toMatchObject({ interrupts: 2, typed: `x\x03${CSI}99;5u` });
  });

  test("no key counts until the terminal has shown the question, whatever it answers to the session's queries", () => {
    const { reader, seen, proof } = reading();
    const forged = `${CSI}1;1R${CSI}11;11R`.repeat(20);
    reader.feed(forged);
    wait(60_000);
    reader.feed('o');
    wait(60_000);
    reader.feed(proof);
    wait(PAUSE_MS.first / 2);
    reader.feed('a');
    wait(60_000);
    reader.feed('n');
    wait(PAUSE_MS.afterKey);
    expect(seen).toMatchObject({ keys: ['n'], replies: forged });
    expect(reader.close()).toBe('oa');
  });
});

describe('a question', () => {
  const size = { rows: 12, columns: 50 };
  const about = (summary: string, more = {}) =>
    ({
      approval: { agent: 'codex', summary, rule_name: 'r', action: { op: 'exec', resource: '/bin/x' }, ...more },
      scopes: ['once', 'session'],
      canHold: true,
    }) as Question;

  async function drawn(question: Question, page = 0): Promise<string[]> {
    const terminal = new Terminal({ rows: size.rows, cols: size.columns, allowProposedApi: true });
    const { output } = viewOf(question, size, ['behind'], page, true);
    await new Promise<void>((resolve) => terminal.write(`${CSI}?7l${output}`, resolve));
    return Array.from({ length: size.rows }, (_, row) => terminal.buffer.active.getLine(row).translateToString(true));
  }

  test('shows control characters as text', async () => {
    const screen = (await drawn(about('exec x', { reason: `${CSI}2J`, hosts: ['\u202eevil\r'] }))).join('\n');
    expect(screen).toContain('Rule r: \\u001b[2J');
    expect(screen).toContain('Looked up as \\u202eevil\\u000d');
  });

  test('shows every character of a long action, over several pages', async () => {
    const question = about(`exec ${'語x'.repeat(300)} END`);
    const { pages } = viewOf(question, size, [], 0, true);
    const screens = await Promise.all(Array.from({ length: pages }, (_, page) => drawn(question, page)));
    expect(screens.flat().join('').match(/語/g)).toHaveLength(300);
    expect(screens.map((rows) => rows.at(-1).includes('Press one key'))).toEqual([
      ...Array(pages - 1).fill(false),
      true,
    ]);
  });

  test('offers only the scopes that the person may give', async () => {
    expect([...'osan'].map((key) => choiceFor(about('x'), key))).toEqual(['once', 'session', undefined, 'no']);
    expect((await drawn(about('x'))).at(-2).trim()).toBe('[o] once   [s] this session   [n] no');
  });
});

test.each([
  [`text${CSI}1m`, ''],
  [`text${CSI}1;`, `${CSI}1;`],
  ['\x1b]2;title\x07text', ''],
  ['\x1b]2;tit', '\x1b]2;tit'],
  ['\x1bPq#0\x1b\\', ''],
  ['\x1b(', '\x1b('],
  ['\xe6\x97\xa5', ''],
  ['\xe6\x97\xa5\xe6\x9c', '\xe6\x9c'],
])('output %j ends in the middle of %j', (output, end) => {
  expect(unfinishedEnd(output)).toBe(end);
});
