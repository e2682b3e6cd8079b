import { type handleUnaryCall, status, type UntypedServiceImplementation } from '@grpc/grpc-js';
import { refusalFrom, type RefusalReason } from '../model/refusal';
import { jsonBytes, type Reply } from './protocol';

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

/** For calls that reply with JSON: each gives the value. */
export type Answers<Calls extends Record<keyof Calls, { request: unknown }>> = {
  [Name in keyof Calls]: (request: Calls[Name]['request']) => unknown;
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

/** The same for calls whose reply is their answer as JSON. */
export function jsonMethods(answers: Record<string, (request: never) => unknown>): UntypedServiceImplementation {
  const handlers = Object.entries(answers).map(([name, answer]) => [
    name,
    async (request: never): Promise<Reply> => ({ data: jsonBytes((await answer(request)) ?? null) }),
  ]);
  return unaryMethods(Object.fromEntries(handlers));
}
