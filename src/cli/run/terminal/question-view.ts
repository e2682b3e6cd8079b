/** What a question looks like. It uses only the default colours, since the session can redefine the others one by one. */
import { destinationOf, type OpenQuestion, type Terms } from '../../../model/approval';
import { printable } from '../../../model/printable';
import type { Size } from './keeper';
import { CSI } from './sequences';

/** On a smaller terminal nothing is asked. */
export const SMALLEST: Size = { rows: 10, columns: 40 };

export type Choice = Exclude<Terms['scope'], 'timed'> | 'no';

const CHOICES: { key: string; choice: Choice; label: string }[] = [
  { key: 'o', choice: 'once', label: 'once' },
  { key: 's', choice: 'session', label: 'this session' },
  { key: 'a', choice: 'workspace', label: 'always here (30 days)' },
  { key: 'n', choice: 'no', label: 'no' },
];

export interface Question extends OpenQuestion {
  /** Whether the backend can hold calls at all. */
  canHold: boolean;
}

export interface View {
  /** Draws the whole screen. */
  output: string;
  pages: number;
}

const [BOLD, DIM, INVERSE] = ['1', '2', '1;7'];
const styled = (style: string, text: string): string => `${CSI}${style}m${text}${CSI}0m`;

/** Terminals disagree on the width of much that is not ASCII. Taking it as 2 leaves nothing past the edge. */
const widthOf = (text: string): number => [...text].reduce((sum, each) => sum + (each > '~' ? 2 : 1), 0);

/** Breaks after a space where it can. Every character is kept. */
function wrap(text: string, width: number): string[] {
  const lines = [''];
  for (const word of printable(text).split(/(?<= )/)) {
    for (const piece of widthOf(word) > width ? word : [word]) {
      if (widthOf(lines.at(-1) + piece) > width) lines.push(piece);
      else lines[lines.length - 1] += piece;
    }
  }
  return lines;
}

function offered({ scopes }: Question): typeof CHOICES {
  return CHOICES.filter(({ choice }) => choice === 'no' || scopes.includes(choice));
}

export function choiceFor(question: Question, key: string): Choice | undefined {
  return offered(question).find((each) => each.key === key)?.choice;
}

function isNeverHeld({ canHold, approval: { action } }: Question): boolean {
  return !canHold || ['resolve', 'tool', 'mcp'].includes(action.op) || destinationOf(action.resource) !== undefined;
}

function bodyOf(question: Question, width: number): string[] {
  const { summary, hosts, rule_name, reason, action } = question.approval;
  const exposure =
    'Nothing has been sent. If the agent has the value, it can reach its model only once you allow this.';
  const retry = isNeverHeld(question) ? ['It was refused for now. If you allow it, have it tried again.'] : [];
  const details = [
    ...(hosts?.length ? [`Looked up as ${hosts.join(', ')}`] : []),
    `Rule ${rule_name}${reason ? `: ${reason.trim().replace(/\s+/g, ' ')}` : ''}`,
    ...(action.op === 'expose' ? [exposure] : retry),
  ];
  return [
    ...wrap(summary, width).map((line) => styled(BOLD, line)),
    '',
    ...details.flatMap((line) => wrap(line, width)),
  ];
}

function choiceLines(question: Question, width: number): string[] {
  // The no-break spaces keep a key on one line with its label.
  const choices = offered(question).map(({ key, label }) => `[${key}] ${label}`.replaceAll(' ', '\xa0'));
  return wrap(choices.join('   '), width).map((line) => line.replaceAll('\xa0', ' '));
}

function hintFor(page: number, pages: number, isReady: boolean): string {
  if (page < pages - 1) return `Page ${page + 1} of ${pages}. Down shows the rest.`;
  return isReady ? 'Press one key. Esc: later.' : 'One moment. Typing is kept for later.';
}

/** `behind` is the text of the session's screen, whose last rows are shown above the question. */
export function viewOf(
  question: Question,
  { rows, columns }: Size,
  behind: string[],
  page: number,
  isReady: boolean,
): View {
  const width = columns - 2;
  const [body, choices] = [bodyOf(question, width), choiceLines(question, width)];
  const room = Math.max(rows - choices.length - 4, 1);
  const pages = Math.ceil(body.length / room);
  const title = ` AgentKnox: allow this for ${question.approval.agent === 'unknown' ? 'the command' : printable(question.approval.agent)}?`;
  const panel = [
    styled(INVERSE, title.padEnd(columns)),
    ...['', ...body.slice(page * room, (page + 1) * room), ''].map((line) => ` ${line}`),
    ...choices.map((line) => ` ${styled(isReady && page === pages - 1 ? BOLD : DIM, line)}`),
    styled(INVERSE, ` ${hintFor(page, pages, isReady)}`.padEnd(columns)),
  ];
  // One blank row is kept of each gap, so that more of the text fits.
  const used = behind.filter((line, row) => line.trim() || behind[row - 1]?.trim());
  const above = used.slice(Math.max(used.length - (rows - panel.length), 0));
  const lines = Array.from({ length: rows - panel.length }, (_, row) => styled(DIM, above[row] ?? ''));
  return { pages, output: [...lines, ...panel].map((line, row) => `${CSI}${row + 1}H${CSI}2K${line}`).join('') };
}
