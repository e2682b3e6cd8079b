/** The calls about approvals. The port checks who may decide; this makes sure that it is no session. */
import { status } from '@grpc/grpc-js';
import { ApprovalError, type ApprovalPort, type ExactAction, type Terms } from '../model/approval';
import { type Caller, changer } from './access';
import { type ApproveRequest, type ControlCalls, jsonBytes } from './protocol';
import { type Handlers, Refusal } from './unary';

type ApprovalCalls = Pick<ControlCalls, 'Approvals' | 'Approve' | 'Deny' | 'Revoke' | 'Issue' | 'Redeem'>;

const CODES: Record<ApprovalError['kind'], status> = {
  invalid: status.INVALID_ARGUMENT,
  'not-found': status.NOT_FOUND,
  forbidden: status.PERMISSION_DENIED,
  conflict: status.FAILED_PRECONDITION,
};

/** The port checks the values. */
function termsOf({ scope, seconds, uses }: Omit<ApproveRequest, 'id'>): Terms {
  return { scope: scope || 'once', ...(seconds && { seconds }), ...(uses && { uses }) } as Terms;
}

export function actionOf(json: Buffer): ExactAction {
  try {
    return JSON.parse(json.toString()) as ExactAction;
  } catch {
    throw new ApprovalError('invalid', 'the action is not JSON');
  }
}

export function asRefusal(error: unknown): unknown {
  return error instanceof ApprovalError ? new Refusal(CODES[error.kind], error.message) : error;
}

export function approvalHandlers(port: ApprovalPort, identified: Promise<Caller>): Handlers<ApprovalCalls> {
  async function answer(call: (caller: Caller) => Promise<object>): Promise<{ data: Buffer }> {
    try {
      return { data: jsonBytes(await call(await identified)) };
    } catch (error) {
      throw asRefusal(error);
    }
  }
  return {
    Approvals: () => answer((caller) => port.list(caller)),
    Approve: (wire) => answer((caller) => port.approve(wire.id, termsOf(wire), changer(caller))),
    Deny: ({ id }) => answer((caller) => port.deny(id, changer(caller))),
    Revoke: ({ id }) => answer((caller) => port.revoke(id, changer(caller))),
    Issue: (wire) =>
      answer((caller) =>
        port.issue(wire.session, { rule: wire.rule, action: actionOf(wire.action) }, termsOf(wire), changer(caller)),
      ),
    Redeem: ({ session, token }) => answer((caller) => port.redeem(session, token, changer(caller))),
  };
}
