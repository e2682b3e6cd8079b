/** What the dashboard's page and its server agree on, beyond the shapes that other clients get too. */
import type { Approval, Grant, Rights } from './approval';
import type { Backend } from './verdict';

export interface ApprovalsPage {
  approvals: Approval[];
  grants: Grant[];
  /** The viewer's. A button is shown only for these. */
  rights: Rights;
}

export const NO_APPROVALS: ApprovalsPage = {
  approvals: [],
  grants: [],
  rights: { approve: {}, deny: [], reopen: [], revoke: [] },
};

/** A way in, for one user. */
export interface DashboardLink {
  /** It holds the token. */
  url: string;
  expires: string;
}

/** Whom the token stands for. */
export interface Viewer {
  /** Who serves the page. `akctl` serves a user's runs, whether they are live or have ended. */
  server: 'daemon' | 'akctl' | 'aggregator';
  uid: number;
  sees_all: boolean;
  /** There is an aggregator, and this user may read it. */
  fleet: boolean;
  /** Why the token can change nothing, if that is so. */
  read_only?: string;
}

/** What decides how much a host can refuse. */
export interface Protection {
  backend: Backend;
  dry_run: boolean;
  /** The steps to a better backend, as `doctor` gives them. */
  fix: string[];
}
