/**
 * What passes between `agentknox run` and its private daemon. The request is an argument, and the reply one JSON line
 * on a socket. `run` closes its half once it has no more questions; the daemon closes the other once it has cleaned
 * up, or has gone to the background.
 */

/** The daemon's end of the socket. */
export const LIFELINE_FD = 3;

export interface PrivateRequest {
  /** Absolute. */
  policyPaths: string[];
  /** Absolute. With none, the run gets one in its user's store, or a temporary one if it has no user. */
  stateDir?: string;
  /** The group that may read the log in `stateDir` afterwards. */
  readerGid?: number;
  /** Whose session it will be, and their own group if they have one. Without this, nothing is remembered or recalled. */
  user?: { uid: number; gid?: number };
  /** The caller's AGENTKNOX_ variables, which sudo would drop. */
  settings: Record<string, string>;
}

/** What is asked in place of a daemon that was killed. */
export interface TidyRequest {
  run: string;
  user: NonNullable<PrivateRequest['user']>;
}

export type PrivateReply = { socketPath: string; warnings: string[]; keepsLog: boolean } | { error: string };
