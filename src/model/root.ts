/** A path prefix that stands for `~` or `${workspace}`, or for something below one that is a link to it. */
export interface Root {
  kind: 'home' | 'workspace';
  /** Resolved, with no final slash. */
  path: string;
  /** If `~/.ssh` is a link to `path`, this is `/.ssh`. Such a root never helps an Allow or an `except`. */
  as?: string;
  isFile?: true;
  /** For the workspace of another session, whose work this one's service does: a number from 1 up. */
  project?: number;
}

/** A home whose name passes through a symbolic link. */
export interface HomeLink {
  written: string;
  real: string;
}
