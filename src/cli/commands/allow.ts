import { describeAlert } from '../../history/describe';
import type { Alert } from '../../model/events';
import type { Exception, Explanation } from '../../model/history';
import { userStore } from '../../model/user-store';
import { change } from '../daemon-link';
import { findAlert } from '../history/last-refusal';
import { type Source, type SourceOptions, withSources } from '../history/source';
import { shorten } from '../history/words';
import { reloadRuns } from '../local-daemons';
import { printJson, printLines } from '../output';

async function draft(source: Source, explanation: Explanation): Promise<Exception> {
  const { exceptionFor } = await import('../../history/exception');
  const version = await source.policy(explanation.policy_version ?? '');
  return exceptionFor(explanation, version?.set ?? { version: '', rules: [] });
}

/** A run that has ended has no daemon to ask, so the exception goes straight into its user's folder. */
async function keepForUser(source: Source, explanation: Explanation): Promise<Exception> {
  const [{ keepException }, { checkPolicies }, { formatDiagnostic }] = await Promise.all([
    import('../../reload/exceptions'),
    import('../../policy/check'),
    import('../../policy'),
  ]);
  const errorsIn = (file: string): string[] =>
    checkPolicies([file])
      .diagnostics.filter(({ severity }) => severity === 'error')
      .map(formatDiagnostic);
  const { exceptions } = userStore(explanation.session.uid);
  return keepException(exceptions, await draft(source, explanation), (file) => Promise.resolve(errorsIn(file)));
}

type Options = SourceOptions & { print?: boolean };

/** With `print`, the exception is only drafted. */
export async function makeException(
  named: string | undefined,
  options: Options,
): Promise<{ exception: Exception; alert?: Alert }> {
  if (options.stateDir !== undefined && !options.print) {
    throw new Error('only a daemon puts an exception in force. With --state-dir, add --print to see the policy');
  }
  return withSources(options, async (sources) => {
    const { id, explanation, source } = await findAlert(sources, named);
    const alert = explanation.alerts.at(-1);
    if (options.print) return { alert, exception: await draft(source, explanation) };
    const exception = source.client
      ? await change(source.options, (client) => client.history.allow(alert?.alert_id ?? id))
      : await keepForUser(source, explanation);
    if (source.kind !== 'daemon') await reloadRuns(source.options.addr);
    return { alert, exception };
  });
}

export async function allow(named: string | undefined, options: Options): Promise<void> {
  const { exception, alert } = await makeException(named, options);
  if (options.json) return printJson(exception);
  printLines(
    ...(exception.file && alert ? [`# Allowed from now on: ${shorten(describeAlert(alert))}`] : []),
    ...exception.text.trimEnd().split('\n'),
    ...(exception.file ? ['', `In force, from ${exception.file}`] : []),
  );
}
