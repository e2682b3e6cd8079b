import { describeAlert } from '../../history/describe';
import type { Alert } from '../../model/events';
import type { Exception } from '../../model/history';
import { change } from '../daemon-link';
import { findAlert } from '../history/last-refusal';
import { type SourceOptions, withSources } from '../history/source';
import { shorten } from '../history/words';
import { reloadRuns } from '../local-daemons';
import { printJson, printLines } from '../output';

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
    if (options.print || !source.client) {
      const { allowInPastRun, draftException } = await import('../past-allow');
      return { alert, exception: await (options.print ? draftException : allowInPastRun)(source, explanation) };
    }
    const exception = await change(source.options, (client) => client.history.allow(alert?.alert_id ?? id));
    if (source.kind === 'live run') await reloadRuns(source.options.addr);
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
