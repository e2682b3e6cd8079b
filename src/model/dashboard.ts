/** What the dashboard's page and its server agree on, beyond the shapes that other clients get too. */
import type { Approval, Grant, Rights } from './approval';

export interface ApprovalsPage {
  approvals: Approval[];
  grants: Grant[];
  /** The viewer's. A button is shown only for these. */
  rights: Rights;
}

/** A way in, for one user. */
export interface DashboardLink {
  /** It holds the token. */
  url: string;
  expires: string;
}

/** Whom the token stands for. */
export interface Viewer {
  uid: number;
  sees_all: boolean;
  /** There is an aggregator, and this user may read it. */
  fleet: boolean;
  /** Why the token can change nothing, if that is so. */
  read_only?: string;
}
