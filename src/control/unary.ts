import { type handleUnaryCall, status, type UntypedServiceImplementation } from '@grpc/grpc-js';
import { ApprovalError } from '../model/approval';
import { HistoryError } from '../model/history';

/** An answer of no, with the gRPC status that says why. */
export class Refusal extends Error {
  constructor(
    readonly code: status,
    message: string,
  ) {
    super(message);
  }
}

const CODES: Record<ApprovalError['kind'], status> = {
  invalid: status.INVALID_ARGUMENT,
  'not-found': status.NOT_FOUND,
  forbidden: status.PERMISSION_DENIED,
  conflict: status.FAILED_PRECONDITION,
};

function codeOf(error: unknown): status {
  if (error instanceof Refusal) return error.code;
  if (error instanceof ApprovalError) return CODES[error.kind];
  return error instanceof HistoryError
    ? CODES[error.reason === 'not-found' ? 'not-found' : 'invalid']
    : status.FAILED_PRECONDITION;
}

export function statusOf(error: unknown): { code: status; details: string } {
  return { code: codeOf(error), details: error instanceof Error ? error.message : String(error) };
}

export type Handlers<Calls extends Record<keyof Calls, { request: unknown; response: unknown }>> = {
  [Name in keyof Calls]: (
    request: Calls[Name]['request'],
  ) => Calls[Name]['response'] | Promise<Calls[Name]['response']>;
};

/** Adapts plain functions to grpc-js. What one throws becomes the call's status. */
export function unaryMethods(handlers: Record<string, (request: never) => unknown>): UntypedServiceImplementation {
  const adapt =
    (handler: (request: never) => unknown): handleUnaryCall<unknown, unknown> =>
    (call, callback) => {
      new Promise((resolve) => resolve(handler(call.request as never))).then(
        (response) => callback(null, response),
        (error) => callback(statusOf(error)),
      );
    };
  return Object.fromEntries(Object.entries(handlers).map(([name, handler]) => [name, adapt(handler)]));
}
