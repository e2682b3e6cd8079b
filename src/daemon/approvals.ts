/** Approvals, wired to the sessions, the kernel, the audit record and the desktop. */
import { dirname } from 'node:path';
import type { Snapshot } from '../actors/session/snapshot';
import type { Supervisor } from '../actors/supervisor';
import { openCedar } from '../approvals/cedar';
import { ApprovalService } from '../approvals/approval-service';
import type { Holder, Person } from '../approvals/ports';
import type { DecisionProvider } from '../approvals/provider';
import { openGrantStore } from '../approvals/store';
import { DEFAULT_SOCKET } from '../control/address';
import type { ExactAction } from '../model/approval';
import type { Audit } from '../model/audit';
import type { UserStore } from '../model/user-store';
import { keyOf } from '../policy';
import { findAccount } from '../sensors/accounts';
import { addWorkspace } from '../sessions/workspaces';
import type { Config } from './config';
import { notify } from '../approvals/notification';
import type { Parts } from './parts';

export interface Approvals {
  approvalService: ApprovalService;
  /** Reads the provider's policies again. If they cannot be read, it refuses everything until they can. */
  reload(): Promise<void>;
}

export function holderOf({ context: { session, profile } }: Snapshot, asking: Config['approvals']): Holder {
  const { slot, serial, id, agent, uid } = session;
  return {
    ...{ slot, serial, id, agent, uid, user: profile?.user ?? String(uid), groups: profile?.groups ?? [] },
    workspace: profile?.roots.find((root) => root.kind === 'workspace')?.path,
    unattended: asking === 'off' || (asking === 'auto' && profile?.inCi === true),
  };
}

async function personOf(uid: number): Promise<Person> {
  const account = await findAccount(uid);
  return { uid, name: account?.name ?? String(uid), groups: account?.groups ?? [] };
}

/** A tool's input is part of the conversation. */
function withoutInput(audit: Audit): Audit {
  return ({ detail, ...entry }) => {
    const action = detail?.action as ExactAction | undefined;
    audit({ ...entry, detail: action ? { ...detail, action: { ...action, input: undefined } } : detail });
  };
}

/** Rejects if a decision provider is configured and cannot be loaded. */
export async function openApprovals(
  parts: Parts,
  supervisor: () => Supervisor,
  shared?: UserStore,
): Promise<Approvals> {
  const { config, kernel, generations, hub, log } = parts;
  const { cedarPolicies, approvers, socketPath } = config;
  let cedar: DecisionProvider | undefined = cedarPolicies ? await openCedar(cedarPolicies) : undefined;
  const named = approvers?.filter((entry) => !entry.startsWith('@')) ?? [];

  const approvalService = new ApprovalService(
    {
      table: kernel.grants,
      heldCalls: kernel.heldCalls,
      store: openGrantStore(config.stateDir, shared),
      provider: cedar && { name: cedar.name, decide: (question) => cedar!.decide(question) },
      providerApproves: config.providerApproves,
      approvers,
      sessions: () =>
        supervisor()
          .living()
          .map(({ snapshot }) => holderOf(snapshot, config.approvals)),
      rules: () => generations.live()[0]?.set.rules ?? [],
      person: personOf,
      drain: () => kernel.drain(),
      reconnect(id, rule) {
        supervisor()
          .named(id)
          .send({ type: 'approved', rule: keyOf(rule) });
      },
      addWorkspace: (id, path) => addWorkspace(supervisor().named(id), { start: dirname(path) }),
      notify(approval) {
        for (const user of new Set([approval.user, ...named])) {
          notify(approval, user, socketPath === DEFAULT_SOCKET ? undefined : socketPath).catch((error: unknown) =>
            log.warn({ user, err: error }, 'could not announce an approval'),
          );
        }
      },
      audit: config.capturePrompts ? hub.audit : withoutInput(hub.audit),
      log,
    },
    new Map(kernel.sessions().map(({ serial, id }) => [serial, id])),
  );

  async function reload(): Promise<void> {
    if (!cedarPolicies) return;
    cedar = await openCedar(cedarPolicies).catch((error: Error): DecisionProvider => {
      log.error({}, `${error.message}. Cedar refuses everything until this is mended`);
      return { name: 'Cedar', decide: () => ({ allowed: false, reason: error.message }) };
    });
  }
  return { approvalService, reload };
}
