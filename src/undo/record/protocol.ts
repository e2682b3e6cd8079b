/** What the daemon and a keeper say to each other. */
import type { LeftOut } from '../../model/undo';
import type { Limits } from '../limits';
import type { User } from '../rights';
import type { Report } from './recorder';

export interface KeeperSettings {
  user: User;
  store: string;
  workspace: string;
  /** Folders of the guard's own, which may lie in the workspace. */
  excluded: string[];
  limits: Limits;
}

export type ToKeeper =
  | { type: 'begin' | 'end'; session: string }
  /** A session has something to report. */
  | { type: 'stir' }
  /** The answer to `collect`, with one report for each live session. */
  | { type: 'reports'; reports: Report[] };

export type FromKeeper =
  | { type: 'collect' }
  /** The answer to `begin` and to `end`. */
  | { type: 'done'; order: 'begin' | 'end'; session: string; error?: string }
  /** What is neither kept nor rebuildable. */
  | { type: 'unkept'; unkept: LeftOut[] }
  | { type: 'trouble'; error: string };
