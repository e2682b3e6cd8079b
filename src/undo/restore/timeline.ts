/** A session's steps, and which changes belong to each. Pure. */
import { Refusal } from '../../model/refusal';
import type { UndoStep } from '../../model/undo';
import type { ChangeRecord, StepRecord } from '../store/journal';

export type Step = Omit<StepRecord, 'kind'> & Pick<UndoStep, 'name' | 'kind'>;

export class Timeline {
  /** Oldest first. The first is the start. */
  readonly steps: Step[];
  private readonly byCall = new Map<string, number>();

  /** `records` may come from several workspaces, each with its own copy of a step. */
  constructor(startedMs: number, records: StepRecord[]) {
    const distinct = new Map(records.map((step) => [step.call ?? `${step.kind} ${step.timeMs}`, step]));
    const counts = { prompt: 0, call: 0, undo: 0 };
    const named = [...distinct.values()]
      .sort((a, b) => a.timeMs - b.timeMs)
      .map((step) => ({ ...step, name: `${step.kind}-${++counts[step.kind]}` }));
    this.steps = [{ name: 'start', kind: 'start', timeMs: startedMs, label: '' }, ...named];
    this.steps.forEach(({ call }, index) => call && this.byCall.set(call, index));
  }

  /** By its name, by a tool call's id, or the latest of a kind. */
  find(wanted: string): Step {
    const step = this.steps.findLast(({ name, call, kind }) => [name, call, kind].includes(wanted));
    if (step) return step;
    throw new Refusal(
      'not-found',
      `this session has no step "${wanted.slice(0, 80)}". \`akctl diff --steps\` lists them`,
    );
  }

  /** The step that made a change: its tool call if that is known, and otherwise the last step before it. */
  ownerOf({ call, firstMs, by }: ChangeRecord): number {
    const ofCall = call === undefined ? undefined : this.byCall.get(call);
    const isCandidate = ({ kind, timeMs }: Step): boolean => timeMs <= firstMs && (kind === 'undo') === (by === 'undo');
    return ofCall ?? Math.max(0, this.steps.findLastIndex(isCandidate));
  }

  /** The steps whose changes count as this one's: itself, and for a prompt the calls that follow it. */
  spanOf(step: Step): (index: number) => boolean {
    const from = this.steps.indexOf(step);
    if (step.kind !== 'prompt') return (index) => index === from;
    const next = this.steps.findIndex(({ kind }, index) => index > from && kind === 'prompt');
    return (index) => index >= from && (next < 0 || index < next) && this.steps[index]!.kind !== 'undo';
  }

  /**
   * The time from which changes count as made by this step or after it. A model may ask for several calls at once,
   * which then run in turn, so a call begins with the first change that it or a later step made.
   */
  beginningOf(step: Step, changes: ChangeRecord[]): number {
    if (step.kind === 'start') return -Infinity;
    if (step.kind !== 'call') return step.timeMs;
    const from = this.steps.indexOf(step);
    const later = changes.filter((change) => change.by !== 'other' && this.ownerOf(change) >= from);
    return later.reduce((earliest, { firstMs }) => Math.min(earliest, firstMs), Infinity);
  }
}
