/** What approvals need from the rest of the daemon. */
import type { Approval } from '../model/approval';
import type { Audit } from '../model/audit';
import type { GrantTable, HeldCalls, SessionKey } from '../model/kernel';
import type { Log } from '../model/log';
import type { Rule } from '../model/rule';
import type { DecisionProvider } from './provider';
import type { GrantStore } from './store';

/** A live session. */
export interface Holder extends SessionKey {
  id: string;
  agent: string;
  uid: number;
  user: string;
  groups: string[];
  workspace?: string;
  /** Nobody is there to be asked. */
  unattended: boolean;
}

export interface Person {
  uid: number;
  name: string;
  groups: string[];
}

export interface AuthorityPorts {
  table: GrantTable;
  heldCalls: HeldCalls;
  store: GrantStore;
  provider?: DecisionProvider;
  /** The provider is asked before any person, and its yes is an approval for once. */
  providerApproves: boolean;
  /** Names, uids and `@group`s. With none, each user decides for their own sessions. */
  approvers?: string[];
  sessions(): Holder[];
  /** Those in force. */
  rules(): Rule[];
  person(uid: number): Promise<Person>;
  /** Delivers the kernel's events so far. */
  drain(): void;
  /** Gives back the network that a rule on messages has cut. */
  reconnect(session: string, rule: Rule): void;
  /** Makes the repository that holds this path a workspace. Resolves once the kernel and undo know of it. */
  addWorkspace(session: string, path: string): Promise<void>;
  notify(approval: Approval): void;
  audit: Audit;
  log: Pick<Log, 'warn'>;
}
