/** Why a request is not carried out. The gRPC server and the dashboard each have a status for every reason. */
export type RefusalReason =
  'invalid' | 'unauthenticated' | 'forbidden' | 'not-found' | 'unsupported' | 'conflict' | 'too-large' | 'internal';

/** An answer of no. Its message is meant for the caller. */
export class Refusal extends Error {
  constructor(
    readonly reason: RefusalReason,
    message: string,
  ) {
    super(message);
  }
}

/** Any other error counts as a conflict with the daemon's present state. */
export function refusalFrom(error: unknown): Refusal {
  return error instanceof Refusal
    ? error
    : new Refusal('conflict', error instanceof Error ? error.message : String(error));
}
