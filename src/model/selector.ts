/** The user whose own policy a rule is from, with the home or the repository that holds it. */
export interface Owner {
  uid: number;
  root: { kind: 'home' | 'workspace'; path: string };
}

/** In every list below, any one entry will do. An absent field constrains nothing. */
export interface Selector {
  agents: string[];
  users?: string[];
  groups?: string[];
  workspaces?: string[];
  /** Set by the loader, and never by a file. */
  owner?: Owner;
}
