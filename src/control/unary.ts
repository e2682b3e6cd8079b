import { type handleUnaryCall, status, type UntypedServiceImplementation } from '@grpc/grpc-js';
import { refusalFrom, type RefusalReason } from '../model/refusal';

const CODES: Record<RefusalReason, status> = {
  invalid: status.INVALID_ARGUMENT,
  unauthenticated: status.UNAUTHENTICATED,
  forbidden: status.PERMISSION_DENIED,
  'not-found': status.NOT_FOUND,
  unsupported: status.UNIMPLEMENTED,
  conflict: status.FAILED_PRECONDITION,
  'too-large': status.RESOURCE_EXHAUSTED,
  internal: status.INTERNAL,
};

export function statusOf(error: unknown): { code: status; details: string } {
  const { reason, message } = refusalFrom(error);
  return { code: CODES[reason], details: message };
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
