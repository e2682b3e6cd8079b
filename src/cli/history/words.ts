/** Small pieces of the reports. */
import type { SemanticEvent, Time } from '../../model/events';
import { subjectOfCall } from '../../model/record-words';

const WIDTH = 140;

export function count(number: number, noun: string): string {
  return `${number.toLocaleString('en')} ${noun}${number === 1 ? '' : 's'}`;
}

export function shorten(text: string): string {
  return text.length > WIDTH ? `${text.slice(0, WIDTH)}...` : text;
}

/** The time of day, in UTC like the log. */
export function clock(time: Time): string {
  return time.slice(11, 19);
}

/** A call's tool, and what it is mostly about. */
export function describeCall({ tool_use: call }: SemanticEvent): string {
  return shorten(`${call?.name} ${subjectOfCall(call)}`.trim());
}

/** A label for the first of the lines, and none for the others. */
export function labelled(label: string, lines: (string | false | undefined)[]): string[][] {
  return lines.filter((line) => typeof line === 'string').map((line, at) => [at === 0 ? label : '', line]);
}
