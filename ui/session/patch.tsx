/** What a session or one of its steps changed, as a patch. */
import type { JSX } from 'preact';
import { useAnswer } from '../live';

const TONES: [RegExp, string][] = [
  [/^diff /, 'patch-file'],
  [/^(@@|--- |\+\+\+ )/, 'faint'],
  [/^\+/, 'patch-added'],
  [/^-/, 'patch-removed'],
];

interface Props {
  id: string;
  to?: string;
  step?: string;
  version: string | number;
}

export function Patch({ version, ...request }: Props): JSX.Element | null {
  const { data, error } = useAnswer('diff', request, version);
  if (error) return <p class="soft">There is no diff: {error}.</p>;
  if (!data?.lines.length) return null;
  return (
    <pre class="patch" role="region" aria-label="Diff" tabIndex={0}>
      {data.lines.map((line, index) => (
        <span key={index} class={TONES.find(([pattern]) => pattern.test(line))?.[1]}>
          {line}
          {'\n'}
        </span>
      ))}
    </pre>
  );
}
