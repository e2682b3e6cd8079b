import type { JSX } from 'preact';

export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'plain';

/** Effects, outcomes, coverage and standing. */
const TONES = new Map(
  Object.entries({
    good: ['Allow', 'active', 'full', 'approved'],
    info: ['Audit', 'dry-run'],
    warn: ['Alert', 'Ask', 'asked', 'happened', 'degraded', 'quarantined', 'tainted', 'sensitive', 'user-unseen'],
    bad: ['Block', 'Kill', 'refused', 'killed', 'tampered', 'dead', 'unprotected'],
  }).flatMap(([tone, words]) => words.map((word) => [word, tone as Tone])),
);

export function toneOf(word: string): Tone {
  return TONES.get(word) ?? 'plain';
}

export function Badge({ word, tone, title }: { word: string; tone?: Tone; title?: string }): JSX.Element {
  return (
    <span class={`badge ${tone ?? toneOf(word)}`} title={title}>
      {word}
    </span>
  );
}
