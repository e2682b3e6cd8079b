/** What undo needs from a session, and what it tells a person. */
import type { Time } from './events';
import type { OperationEvent } from './kernel';

/** The end of a store's name. A built-in rule keeps sessions from every such file, whichever daemon made it. */
export const STORE_SUFFIX = '.agentknox-undo';

/**
 * What undo cannot keep gets a second name in the session's workspace, as the target of a link does. Rules know these
 * names as `${unkept.files}` and `${unkept.folders}`.
 */
export const UNKEPT_NAMES = { files: '/.agentknox-unkept-file', folders: '/.agentknox-unkept-folder' } as const;

/** Why something in a workspace is not kept. Only what is `rebuildable` may be destroyed without asking. */
export type LeftOutReason = 'rebuildable' | 'too-large' | 'no-room' | 'mount' | 'unreadable';

export const LEFT_OUT_WORDS: Record<LeftOutReason, string> = {
  rebuildable: 'can be rebuilt',
  'too-large': 'too large',
  'no-room': "past undo's limits",
  mount: 'another file system',
  unreadable: 'not readable',
};

export interface LeftOut {
  path: string;
  why: LeftOutReason;
  isFolder: boolean;
}

/** A prompt or a tool call: a moment that a person can go back to. */
export interface Moment {
  kind: 'prompt' | 'call';
  /** Monotonic clock. */
  timeNs: number;
  /** The id of a tool call. */
  call?: string;
  label: string;
}

/** One session's undo. No method throws, and no promise rejects: a fault costs the undo, and never the session. */
export interface SessionUndo {
  /** Adds a folder, at any time. Resolves once its present state is safe, or it is known that it will not be. */
  cover(workspace: string): Promise<void>;
  /** `call` is the id of the tool call that caused it. */
  observe(event: OperationEvent, call?: string): void;
  mark(moment: Moment): void;
  /** Resolves once the session's last changes are recorded. */
  finish(): Promise<void>;
}

/** What undo does not cover. It replaces whatever was told before. */
export interface UndoGaps {
  /** What is neither kept nor rebuildable. */
  unkept: LeftOut[];
  /** The workspaces of which nothing could be kept. */
  failed: string[];
  warnings: string[];
}

export interface UndoStep {
  /** `start`, or a kind and a count, such as `prompt-2`. */
  name: string;
  kind: 'start' | 'prompt' | 'call' | 'undo';
  time: Time;
  label: string;
  call?: string;
  /** How many paths it changed. A prompt's count includes its calls'. */
  changed: number;
}

export interface UndoRequest {
  /** Go back to before this step: its name, a tool call's id, or a kind for the latest of that kind. */
  to?: string;
  /** Absolute. Only these, and what is below them. */
  paths?: string[];
  /** Revert what others changed too. */
  all?: boolean;
}

export interface DiffRequest extends UndoRequest {
  /** Only this step's changes. */
  step?: string;
}

export type UndoAction =
  | 'restore'
  | 'remove'
  /** Both changed it, and the session's part is taken out. */
  | 'merge'
  /** Both changed it. It stays, and the earlier version goes to `beside`, if there is one. */
  | 'conflict'
  /** A folder of the session's that holds something else too. */
  | 'stays'
  /** Its earlier state was not kept. */
  | 'lost';

export interface UndoItem {
  path: string;
  action: UndoAction;
  isFolder: boolean;
  /** Somebody else changed it too. */
  shared?: true;
  /** In a conflict, the session's changes since others' last one are taken back all the same. */
  partly?: true;
  beside?: string;
  why?: LeftOutReason;
}

export interface UndoPreview {
  session: string;
  workspaces: string[];
  /** The step that it goes back to before. */
  to: string;
  items: UndoItem[];
  /** How many paths it writes or removes. */
  changes: number;
  /** How many paths only others changed. They stay. */
  others: number;
  left_out: LeftOut[];
  notes: string[];
  /** Differs if the undo would do anything else. */
  digest: string;
}

export interface UndoResult extends UndoPreview {
  /** Paths that changed after the preview, or could not be written, with the cause. They are as they were. */
  failed: { path: string; cause: string }[];
}

export interface SessionDiff {
  session: string;
  patch: string;
  /** Changes that a patch has no form for: to folders, to git's own files, and to what is not kept. */
  unshown: { path: string; change: 'added' | 'changed' | 'removed' }[];
  left_out: LeftOut[];
  notes: string[];
}

/** What the dashboard may ask about a session. */
export type UndoQuestion =
  | { ask: 'steps' }
  | ({ ask: 'diff' } & DiffRequest)
  | ({ ask: 'preview' } & UndoRequest)
  | ({ ask: 'undo'; digest: string } & UndoRequest);
