/** Which texts are committed to a repository. Those are no secrets: the agent reads them in the course of its work. */
import { execFile } from 'node:child_process';
import { access } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Needles } from '../model/needles';
import type { Owner } from '../model/session';

const TIMEOUT_MS = 30_000;
const OUTPUT_BYTES = 16 << 20;
const MOST_REPOSITORIES = 16;
/** A session may have written the repository's settings, so git is to run no program and fetch nothing. */
const INERT = ['-c', 'core.fsmonitor=false', '-c', 'protocol.allow=never', '--no-pager', '--no-replace-objects'];
const ENV = { PATH: '/usr/local/bin:/usr/bin:/bin', GIT_NO_LAZY_FETCH: '1', GIT_ALLOW_PROTOCOL: '', LC_ALL: 'C' };

export type Committed = (workspaces: string[], files: string[], texts: string[]) => Promise<Set<string>>;

/** Git runs as the user. Whatever goes wrong, such as a host with no git, counts as nothing being committed. */
function git(folder: string, { uid, gids, view = '' }: Owner, args: string[], input = ''): Promise<string> {
  const options = {
    // The user cannot follow the path of a container's view, so git starts inside it.
    cwd: view ? view + folder : '/',
    env: ENV,
    uid,
    gid: gids[0] ?? uid,
    timeout: TIMEOUT_MS,
    maxBuffer: OUTPUT_BYTES,
  };
  return new Promise<string>((resolve) => {
    const child = execFile(
      'git',
      ['-C', view ? '.' : folder, ...INERT, ...args],
      { ...options, killSignal: 'SIGKILL' },
      (_, output) => resolve(output),
    );
    child.stdin?.on('error', () => undefined).end(input);
  }).catch(() => '');
}

/** The repository that the file is in, if that is within a workspace. */
async function repositoryOf(file: string, workspaces: string[], { view = '' }: Owner): Promise<string[]> {
  const isInside = (path: string): boolean => workspaces.some((top) => `${path}/`.startsWith(`${top}/`));
  for (let folder = dirname(file); isInside(folder); folder = dirname(folder)) {
    if (
      await access(`${view}${folder}/.git`).then(
        () => true,
        () => false,
      )
    )
      return [folder];
  }
  return [];
}

/** For one session. Each repository's commit is fixed at the first question, so a secret that it commits stays one. */
export function openCommitted(owner: Owner): Committed {
  const commits = new Map<string, Promise<string>>();

  async function search(repository: string, texts: string[]): Promise<string[]> {
    if (!commits.has(repository)) commits.set(repository, git(repository, owner, ['rev-parse', '--verify', 'HEAD']));
    const commit = (await commits.get(repository))?.trim() ?? '';
    if (!/^[\da-f]+$/.test(commit)) return [];
    // The texts go by standard input, since other users can see arguments.
    const args = ['grep', '--threads=1', '--no-textconv', '--no-color', '-IFhof', '-', commit];
    const found = await git(repository, owner, args, texts.join('\n'));
    const lines = new Set(found.split('\n').map((line) => line.replace(/^(?:\d+:)*/, '')));
    // Of a text within a longer one, git prints only the longer.
    const within = new Needles(texts.map((text) => [text, text])).findIn(found).map(({ label }) => label);
    return [...texts.filter((text) => lines.has(text)), ...within];
  }

  return async (workspaces, files, all) => {
    const texts = [...new Set(all)].filter((text) => text && !/[\n\0]/.test(text));
    const places = [...workspaces.slice(0, 1).map((top) => `${top}/.git`), ...files];
    const repositories = new Set(
      (await Promise.all(places.map((file) => repositoryOf(file, workspaces, owner)))).flat(),
    );
    const asked = texts.length > 0 ? [...repositories].slice(0, MOST_REPOSITORIES) : [];
    return new Set((await Promise.all(asked.map((repository) => search(repository, texts)))).flat());
  };
}
