/** The values that live sessions' secret guards have learnt. They are taken out of text by exact match. */
import { Needles } from '../../model/needles';
import { HIDDEN } from './names';

const bySession = new Map<number, string[]>();
let needles: Needles<undefined> | undefined;

/** Replaces one session's values. */
export function setKnownSecrets(serial: number, values: string[]): void {
  if (values.length > 0) bySession.set(serial, values);
  else bySession.delete(serial);
  needles = undefined;
}

export function redactKnown(text: string): string {
  if (bySession.size === 0) return text;
  // A tool's input may be JSON in a string.
  const spellings = (value: string): string[] => [value, JSON.stringify(value).slice(1, -1)];
  needles ??= new Needles(
    [...new Set([...bySession.values()].flat().flatMap(spellings))].map((text) => [text, undefined]),
  );
  return needles.replaceIn(text, HIDDEN);
}
