/** Reads the fields of requests about approvals. */
import type { ExactAction, Terms } from '../model/approval';
import { Refusal } from '../model/refusal';
import type { ApproveRequest } from './protocol';

/** The port checks the values. */
export function termsOf({ scope, seconds, uses }: Omit<ApproveRequest, 'id'>): Terms {
  return { scope: scope || 'once', ...(seconds && { seconds }), ...(uses && { uses }) } as Terms;
}

export function actionOf(json: Buffer): ExactAction {
  try {
    return JSON.parse(json.toString()) as ExactAction;
  } catch {
    throw new Refusal('invalid', 'the action is not JSON');
  }
}
