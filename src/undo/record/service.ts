/** Undo in the daemon. It reads no workspace itself: it passes what sessions do to a keeper for each user and workspace. */
import type { OperationEvent } from '../../model/kernel';
import { type Log, orWarn } from '../../model/log';
import { LEFT_OUT_WORDS, type LeftOut, type Moment, type SessionUndo, type UndoGaps } from '../../model/undo';
import type { Limits } from '../limits';
import type { User } from '../rights';
import { storeFile } from '../store/files';
import type { StepRecord } from '../store/journal';
import { KeeperLink } from './keeper-link';
import type { Report } from './recorder';
import { Touches } from './touches';

/** A keeper waits this long for the next session in its workspace. */
const LINGER_MS = 120_000;
/** How much of what a session does before its workspace is known is held for it. */
const MOST_EARLY = 4096;
const LABEL_LENGTH = 100;
const CHANGES = new Set(['write', 'mkdir', 'delete', 'rename', 'chmod']);
const LOST =
  "Some of the session's events were lost. What others changed in those seconds counts as the session's work.";

export interface UndoSettings {
  /** The user's folder of stores, which it makes if need be. */
  folderOf(user: User): string;
  excluded: string[];
  limits: Limits;
  /** Delivers every event that the kernel has sent so far. */
  drain(): void;
  withoutSecrets(text: string): string;
  log: Log;
}

export interface Subject {
  id: string;
  /** Called at each `cover`. */
  user(): User;
  /** The files that its processes have open for writing. */
  openFiles(): Set<string>;
  /** How many of its events have been lost so far. */
  losses(): number;
  onGaps(gaps: UndoGaps): void;
}

/** One session in one workspace. */
interface Covered {
  subject: Subject;
  isFirst: boolean;
  touches: Touches;
  steps: StepRecord[];
  losses: number;
  failure?: string;
  onChange(): void;
}

interface Keeper {
  link: KeeperLink;
  sessions: Set<Covered>;
  unkept: LeftOut[];
  linger?: NodeJS.Timeout;
}

function reportOf(covered: Covered): Report {
  const { subject, isFirst, touches, steps } = covered;
  const losses = subject.losses();
  touches.hasLost ||= losses > covered.losses;
  covered.losses = losses;
  const notes = touches.hasLost ? [LOST] : [];
  return {
    session: subject.id,
    isFirst,
    notes,
    steps: steps.splice(0),
    touches: touches.take(subject.openFiles, Date.now()),
  };
}

function warningOf(unkept: LeftOut[]): string[] {
  const named = unkept.slice(0, 3).map(({ path, why }) => `${path} (${LEFT_OUT_WORDS[why]})`);
  const more = unkept.length > named.length ? `, and ${unkept.length - named.length} more` : '';
  return unkept.length > 0 ? [`undo does not cover ${named.join(', ')}${more}`] : [];
}

export class UndoService {
  private readonly keepers = new Map<string, Keeper>();
  private offsetMs = 0;

  constructor(private readonly settings: UndoSettings) {}

  open(subject: Subject): SessionUndo {
    const places = new Map<string, { keeper?: Keeper; covered: Covered; safe: Promise<void> }>();
    let early: ((covered: Covered) => boolean)[] | undefined = [];
    let told = JSON.stringify({ unkept: [], failed: [], warnings: [] });

    /** `take` returns whether the keeper should hear of it. */
    const pass = (take: (covered: Covered) => boolean): void => {
      if (early && early.length < MOST_EARLY) early.push(take);
      for (const { keeper, covered } of places.values()) if (take(covered)) keeper?.link.stir();
    };

    const tellGaps = (): void => {
      const unkept = [...places.values()].flatMap(({ keeper }) => keeper?.unkept ?? []);
      const failed = [...places].filter(([, { covered }]) => covered.failure);
      const causes = failed.map(([path, { covered }]) => `there is no undo for ${path}: ${covered.failure}`);
      const gaps = { unkept, failed: failed.map(([path]) => path), warnings: [...causes, ...warningOf(unkept)] };
      if (JSON.stringify(gaps) !== told) subject.onGaps(gaps);
      told = JSON.stringify(gaps);
    };

    const begin = async (workspace: string, covered: Covered): Promise<void> => {
      try {
        const keeper = this.keeperFor(subject.user(), workspace);
        keeper.sessions.add(covered);
        places.get(workspace)!.keeper = keeper;
        covered.failure = await keeper.link.order('begin', subject.id);
      } catch (error) {
        covered.failure = (error as Error).message;
      }
      early = undefined;
      tellGaps();
    };

    return {
      cover(workspace) {
        const known = places.get(workspace);
        if (known) return known.safe;
        const covered = {
          subject,
          isFirst: places.size === 0,
          touches: new Touches(workspace),
          steps: [],
          losses: 0,
          onChange: tellGaps,
        };
        for (const take of early ?? []) take(covered);
        const place = { covered, safe: Promise.resolve() };
        places.set(workspace, place);
        return (place.safe = begin(workspace, covered));
      },
      observe: (event: OperationEvent, call?: string) => {
        if (!(CHANGES.has(event.action) || event.alsoReads) || event.outcome === 'refused') return;
        const timeMs = this.unixTime(event.timeNs);
        pass(({ touches }) => touches.note(event, timeMs, call));
      },
      mark: ({ timeNs, ...step }: Moment) => {
        const timeMs = this.unixTime(timeNs);
        const label = this.settings.withoutSecrets(step.label).slice(0, LABEL_LENGTH);
        pass(({ steps }) => steps.push({ ...step, label, timeMs }) > 0);
      },
      finish: async () => {
        await Promise.all([...places.values()].map(({ keeper, covered }) => keeper && this.release(keeper, covered)));
        places.clear();
      },
    };
  }

  async close(): Promise<void> {
    const keepers = [...this.keepers.values()];
    this.keepers.clear();
    for (const { linger } of keepers) clearTimeout(linger);
    await Promise.all(keepers.map(({ link }) => link.close()));
  }

  /** The offset follows the wall clock only when that jumps, so that rounding never reorders two moments. */
  private unixTime(monotonicNs: number): number {
    const offsetMs = Date.now() - Number(process.hrtime.bigint()) / 1e6;
    if (Math.abs(offsetMs - this.offsetMs) > 5) this.offsetMs = offsetMs;
    return this.offsetMs + monotonicNs / 1e6;
  }

  private keeperFor(user: User, workspace: string): Keeper {
    const { folderOf, excluded, limits, drain, log } = this.settings;
    const store = storeFile(folderOf(user), workspace);
    const known = this.keepers.get(store);
    clearTimeout(known?.linger);
    if (known) return known;
    const sessions = new Set<Covered>();
    const reportSafely = (covered: Covered): Report =>
      orWarn(log, { workspace }, 'could not tell undo what a session did', () => reportOf(covered)) ?? {
        ...{ session: covered.subject.id, touches: [], steps: [], notes: [] },
      };
    const link = new KeeperLink(
      { user, store, workspace, excluded, limits },
      {
        collect() {
          orWarn(log, { workspace }, "could not read the kernel's events for undo", drain);
          return [...sessions].map(reportSafely);
        },
        onUnkept(unkept) {
          keeper.unkept = unkept;
          for (const { onChange } of sessions) onChange();
        },
        onTrouble: (error) => log.warn({ workspace }, `undo could not follow the workspace: ${error}`),
      },
    );
    const keeper: Keeper = { link, sessions, unkept: [] };
    this.keepers.set(store, keeper);
    return keeper;
  }

  private async release(keeper: Keeper, covered: Covered): Promise<void> {
    const { id } = covered.subject;
    const error = await keeper.link.order('end', id);
    if (error) this.settings.log.warn({ session: id }, `undo could not record the session's last changes: ${error}`);
    keeper.sessions.delete(covered);
    if (keeper.sessions.size > 0) return;
    const dismiss = (): void => {
      void keeper.link.close();
      for (const [store, each] of this.keepers) if (each === keeper) this.keepers.delete(store);
    };
    clearTimeout(keeper.linger);
    if (error) dismiss();
    else keeper.linger = setTimeout(dismiss, LINGER_MS).unref();
  }
}
