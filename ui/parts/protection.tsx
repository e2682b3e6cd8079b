/** What this host's backend refuses and what it only reports, in the words of the threat model's first table. */
import type { JSX } from 'preact';
import { useAnswer } from '../live';
import { Facts } from './facts';
import { Problem } from './notice';

const NEVER_REFUSED = 'Signals, tracing and changes of user inside a session.';

const IN_THE_KERNEL = {
  'Refused beforehand': 'Reading, writing, deleting and renaming files, running programs, and connecting.',
  'Only reported': NEVER_REFUSED,
};

const ON_THE_FALLBACK = {
  'Refused beforehand':
    'Under `agentknox run`: reading, writing, deleting and renaming files, running programs, and connecting. ' +
    'For an agent that was started any other way: network connects, and opening the files that the daemon watches. ' +
    'A forbidden program is killed before its first instruction.',
  'Only reported':
    'For an agent that was not started with `agentknox run`: deletes, renames, changes of mode or owner, opens of ' +
    `other files, and connects to unix sockets. For every agent: ${NEVER_REFUSED.toLowerCase()}`,
};

const DRY_RUN = {
  'Refused beforehand': 'Nothing: this is a dry run.',
  'Only reported': 'Everything that a rule would refuse.',
};

/** Text between backticks is code. */
const marked = (text: string): JSX.Element => (
  <span>{text.split('`').map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}</span>
);

export function Protection({ version }: { version?: string }): JSX.Element {
  const { data, error } = useAnswer('protection', {}, version);
  if (data === null) return marked('No run has shown that yet. `agentknox doctor` finds out.');
  if (!data) return <Problem error={error} />;
  const { backend, dry_run, fix: steps } = data;
  const words = dry_run ? DRY_RUN : backend === 'fallback' ? ON_THE_FALLBACK : IN_THE_KERNEL;
  const fixes = [
    ...(dry_run ? ['Set `dryRun: false` and restart the daemon.'] : []),
    ...(backend === 'fallback' ? ['Start agents with `agentknox run`. Refusing the rest needs a kernel backend:'] : []),
    ...steps,
  ];
  return (
    <Facts
      of={{
        ...Object.fromEntries(Object.entries(words).map(([name, text]) => [name, marked(text)])),
        'The fix': fixes.length > 0 && fixes.map((line) => <p key={line}>{marked(line)}</p>),
      }}
    />
  );
}
