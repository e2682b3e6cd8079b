import type { Root } from './root';

/**
 * Where the daemon finds a session's files: put it in front of any of the session's paths. A link in such a path would
 * lead out to the daemon's own files, so resolve the path first, with `followLinks`.
 */
export type View = string;

/** For a session in the daemon's own mount namespace. */
export const OWN_VIEW: View = '';

/** Where to look for the files that a session's rules name. */
export interface Place {
  view: View;
  /** As in the session's profile. */
  mounted?: Root[];
}
