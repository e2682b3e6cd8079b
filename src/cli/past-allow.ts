/** Exceptions for alerts that no daemon holds. */
import { exceptionFor } from '../history/exception';
import type { Exception, Explanation, Recordings } from '../model/history';
import { userStore } from '../model/user-store';
import { formatDiagnostic } from '../policy';
import { checkPolicies } from '../policy/check';
import { keepException } from '../reload/exceptions';
import { reloadRuns } from './local-daemons';

type Log = Pick<Recordings, 'policy'>;

/** The exception, checked against the rules that were in force at the alert. */
export async function draftException(log: Log, explanation: Explanation): Promise<Exception> {
  const version = await log.policy(explanation.policy_version ?? '');
  return exceptionFor(explanation, version?.set ?? { version: '', rules: [] });
}

function errorsIn(file: string): Promise<string[]> {
  const { diagnostics } = checkPolicies([file]);
  return Promise.resolve(diagnostics.filter(({ severity }) => severity === 'error').map(formatDiagnostic));
}

/** Writes the exception into its user's store. Resolves once it is in force in the caller's live runs. */
export async function allowInPastRun(log: Log, explanation: Explanation): Promise<Exception> {
  const { exceptions } = userStore(explanation.session.uid);
  const exception = await keepException(exceptions, await draftException(log, explanation), errorsIn);
  await reloadRuns();
  return exception;
}
