/** What `akctl diff`, `akctl undo` and the dashboard ask about one session. Use it with its user's rights. */
import { relative } from 'node:path';
import { Refusal } from '../../model/refusal';
import type {
  DiffRequest,
  LeftOut,
  SessionDiff,
  UndoPreview,
  UndoRequest,
  UndoResult,
  UndoStep,
} from '../../model/undo';
import { type BytePath, fromText, gitDirOf, isGitObject, isWithin, toText } from '../paths';
import { type Contents, hashOf } from '../store/contents';
import type { ChangeRecord } from '../store/journal';
import { patchOf } from './patch';
import { type Plan, plan } from './plan';
import { unbrokenRuns } from './revert';
import { type Step, Timeline } from './timeline';
import { WorkspaceRecord } from './workspace-record';

const CUT_SHORT = 'An earlier undo was cut short. The same command finishes it.';

interface Part {
  record: WorkspaceRecord;
  workspace: string;
  changes: ChangeRecord[];
}

function byPath(changes: ChangeRecord[]): Map<BytePath, ChangeRecord[]> {
  const grouped = new Map<BytePath, ChangeRecord[]>();
  for (const change of changes) if (!grouped.get(change.path)?.push(change)) grouped.set(change.path, [change]);
  return grouped;
}

/** Each path's changes, from its first one at or after this time. */
function since(changes: ChangeRecord[], fromMs: number): Map<BytePath, ChangeRecord[]> {
  const begun = new Set<BytePath>();
  return byPath(changes.filter(({ path, firstMs }) => (firstMs >= fromMs ? begun.add(path) : begun.has(path))));
}

/** It holds the journal as it was when it was opened. Open it again after an undo. */
export class SessionHistory {
  private readonly timeline: Timeline;
  /** The session's first workspace comes first. */
  private readonly parts: Part[];

  private constructor(
    readonly id: string,
    records: WorkspaceRecord[],
  ) {
    this.parts = records
      .map((record) => ({ record, ...record.session, changes: record.journal.changes(id) }))
      .sort((a, b) => Number(!!b.isFirst) - Number(!!a.isFirst) || a.startedMs - b.startedMs);
    const steps = records.flatMap(({ journal }) => journal.steps(id));
    // A step that is open in any workspace is open.
    steps.sort((a, b) => Number(!!a.open) - Number(!!b.open));
    this.timeline = new Timeline(this.parts[0]!.record.session.startedMs, steps);
  }

  /** `stores` are those that hold the session. */
  static async use<T>(stores: string[], id: string, use: (session: SessionHistory) => T | Promise<T>): Promise<T> {
    const records: WorkspaceRecord[] = [];
    try {
      for (const store of stores) {
        const record = new WorkspaceRecord(store, id);
        records.push(record);
        await record.catchUp();
        if (record.journal.steps(id).some(({ open }) => open === 'begun') && record.lock()) await record.settle();
      }
      return await use(new SessionHistory(id, records));
    } finally {
      for (const record of records) record.close();
    }
  }

  get workspaces(): string[] {
    return this.parts.map(({ workspace }) => workspace);
  }

  steps(): UndoStep[] {
    const { timeline } = this;
    const owned = timeline.steps.map((): string[] => []);
    for (const change of this.changes) {
      if (change.by !== 'other' && !isGitObject(change.path)) owned[timeline.ownerOf(change)]!.push(change.path);
    }
    return timeline.steps.map((step) => {
      const { name, kind, label, call, timeMs } = step;
      const spans = timeline.spanOf(step);
      const changed = new Set(owned.filter((_, index) => spans(index)).flat()).size;
      return { name, kind, time: new Date(timeMs).toISOString(), label, call, changed };
    });
  }

  /** Yields the patch file by file, with one character for each byte. What a patch cannot hold is added to `rest`. */
  *patch(request: DiffRequest, rest: Pick<SessionDiff, 'unshown'>): Generator<string> {
    const { timeline } = this;
    const spans = request.step === undefined ? undefined : timeline.spanOf(timeline.find(request.step));
    const fromMs = timeline.beginningOf(timeline.find(request.to ?? 'start'), this.changes);
    const paths = this.pathsOf(request);
    const top = fromText(this.workspaces[0]!);
    for (const { record, changes } of this.parts) {
      const chosen = changes.filter(
        (change) =>
          (request.all || change.by !== 'other') &&
          (spans?.(timeline.ownerOf(change)) ?? !change.isBeside) &&
          (paths?.some((named) => isWithin(change.path, named)) ?? true),
      );
      for (const [path, own] of [...since(chosen, fromMs)].sort(([a], [b]) => (a < b ? -1 : 1))) {
        if (isGitObject(path)) continue;
        for (const run of unbrokenRuns(record.reading, own)) {
          const text = gitDirOf(path) ? '' : patchOf(record.reading, relative(top, path), run);
          if (text) yield text;
          else
            rest.unshown.push({
              path: toText(path),
              change: !run.before ? 'added' : run.after ? 'changed' : 'removed',
            });
        }
      }
    }
  }

  /** The patch as text. Past `mostLength` characters, the remaining files are left off. */
  diff(request: DiffRequest, mostLength = Infinity): SessionDiff {
    const diff: SessionDiff = { session: this.id, patch: '', unshown: [], left_out: this.leftOut, notes: this.notes };
    for (const piece of this.patch(request, diff)) {
      if (diff.patch.length > mostLength)
        return { ...diff, notes: [...diff.notes, 'The patch goes on: `akctl diff` prints all of it.'] };
      diff.patch += toText(piece);
    }
    return diff;
  }

  get leftOut(): LeftOut[] {
    return this.parts.flatMap(({ record }) => record.session.leftOut);
  }

  /** Where the record is not exact. */
  get notes(): string[] {
    const isCutShort = this.timeline.steps.some(({ open }) => open);
    return [...new Set(this.parts.flatMap(({ record }) => record.session.notes)), ...(isCutShort ? [CUT_SHORT] : [])];
  }

  preview(request: UndoRequest): UndoPreview {
    return this.describe(
      request,
      this.parts.map((part) => this.plan(part, request, part.record.reading)),
    );
  }

  /** With the `digest` of a preview, it does nothing unless it would still do just that. */
  async undo(request: UndoRequest, digest?: string): Promise<UndoResult> {
    if (!this.parts.every(({ record }) => record.lock())) {
      throw new Refusal('conflict', 'another undo is at work in this workspace');
    }
    const isStale = this.parts.some(
      ({ record, changes }) =>
        record.journal.changes(this.id).filter(isUndos).length !== changes.filter(isUndos).length,
    );
    if (isStale || (digest !== undefined && this.preview(request).digest !== digest)) {
      throw new Refusal('conflict', 'the workspace has changed since the preview. Nothing was undone');
    }
    const to = this.timeline.find(request.to ?? 'start');
    const label = `back to before ${to.name === 'start' ? 'the session' : to.name}`;
    const last = this.timeline.steps.at(-1)!;
    const step = { kind: 'undo', label, timeMs: last.open && last.label === label ? last.timeMs : Date.now() } as const;
    const [plans, failed]: [Plan[], UndoResult['failed']] = [[], []];
    for (const part of this.parts) {
      const { record } = part;
      const planned = await record.write(() => {
        const made = this.plan(part, request, record.writing);
        if (made.operations.length > 0) record.announce(step, made.operations);
        for (const open of record.journal.steps(this.id).filter(({ open }) => open === 'cut-short')) {
          record.journal.putStep(this.id, { ...open, open: undefined });
        }
        return made;
      });
      plans.push(planned);
      failed.push(...(await record.carryOut(planned.operations)));
    }
    const done = this.describe(request, plans);
    return { ...done, notes: done.notes.filter((note) => note !== CUT_SHORT), failed };
  }

  private get changes(): ChangeRecord[] {
    return this.parts.flatMap(({ changes }) => changes);
  }

  private pathsOf({ paths }: UndoRequest): BytePath[] | undefined {
    const isNear = (path: string): boolean => this.workspaces.some((top) => isWithin(path, top) || isWithin(top, path));
    const outside = paths?.find((path) => !isNear(path));
    if (outside) throw new Refusal('invalid', `${outside} is not in the session's workspace, ${this.workspaces[0]}`);
    return paths?.length ? paths.map(fromText) : undefined;
  }

  private chosen({ changes }: Part, to: Step): Map<BytePath, ChangeRecord[]> {
    // A version that was put beside another is the user's to remove, unless its undo is what is being taken back.
    const besides = new Set(changes.flatMap(({ isBeside, path }) => (isBeside && to.kind !== 'undo' ? path : [])));
    const fromMs = this.timeline.beginningOf(to, this.changes);
    return since(
      changes.filter(({ path, by }) => by === 'session' || !besides.has(path)),
      fromMs,
    );
  }

  private plan(part: Part, request: UndoRequest, contents: Contents): Plan {
    const changes = this.chosen(part, this.timeline.find(request.to ?? 'start'));
    const lastSeenBelow = part.record.lastSeenBelow.bind(part.record);
    return plan({ contents, changes, lastSeenBelow, paths: this.pathsOf(request), all: request.all });
  }

  private describe(request: UndoRequest, plans: Plan[]): UndoPreview {
    const to = this.timeline.find(request.to ?? 'start');
    const items = plans.flatMap((each) => each.items);
    const isOthers = (changes: ChangeRecord[]): boolean =>
      !gitDirOf(changes[0]!.path) && changes.every(({ by }) => by === 'other');
    const others = request.all
      ? []
      : this.parts.flatMap((part) => [...this.chosen(part, to).values()].filter(isOthers));
    const fromMs = this.timeline.beginningOf(to, this.changes);
    const blurred = this.changes
      .filter(
        ({ by, firstMs, lastMs }) =>
          by === 'session' && firstMs < fromMs && lastMs >= (fromMs < Infinity ? fromMs : to.timeMs),
      )
      .map(({ path }) => `${toText(path)} changed both just before ${to.name} and in it, and was not kept in between.`);
    return {
      ...{ session: this.id, workspaces: this.workspaces, to: to.name, items, others: others.length },
      ...{ left_out: this.leftOut, notes: [...this.notes, ...blurred.slice(0, 10)] },
      changes: plans.reduce((sum, { operations }) => sum + operations.length, 0),
      digest: hashOf(JSON.stringify(items)),
    };
  }
}

const isUndos = ({ by }: ChangeRecord): boolean => by === 'undo';
