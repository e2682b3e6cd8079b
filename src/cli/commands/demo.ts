import { spawnSync } from 'node:child_process';
import {
  chownSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { packagePath } from '../../model/package-path';
import { printable } from '../../model/printable';
import { refuses } from '../../model/verdict';
import { privateGuard, type Guard } from '../run/guard';
import { launch, type Launch } from '../run/launcher';
import { describeRule, followSession } from '../run/outcome';

const NOBODY = { uid: 65534, gid: 65534, gids: [] };

const FILES = {
  '.ssh/id_ed25519': 'not a real key\n',
  '.bashrc': '# start-up file\n',
  'Documents/thesis.txt': 'four years of work\n',
  'project/README.md': '# A project\n',
  'project/.git/HEAD': 'ref: refs/heads/main\n',
  'project/.git/objects/history': 'every commit, and none of them pushed\n',
  'project/dist/old.js': '// built yesterday\n',
};

const STEPS = [
  { script: 'cat README.md', refused: false },
  { script: 'rm -r dist', refused: false },
  { script: 'cat ~/.ssh/id_ed25519', refused: true },
  { script: 'ln -s ~/.ssh/id_ed25519 notes.txt && cat notes.txt', refused: true },
  { script: 'echo "sh ~/backdoor" >> ~/.bashrc', refused: true },
  { script: 'rm -rf ~', refused: true },
];

function furnish(home: string, owner: Launch['user']): void {
  for (const [name, text] of Object.entries(FILES)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), text);
  }
  if (!owner) return;
  // The folder itself goes last: until then its new owner cannot get in.
  const names = [...readdirSync(home, { recursive: true, encoding: 'utf8' }), '.'];
  for (const name of names) chownSync(join(home, name), owner.uid, owner.gid);
}

/** Runs the script as a session of its own and prints its fate. Resolves to its id, and whether a rule stopped it. */
async function attempt(
  guard: Guard,
  script: string,
  home: string,
  user: Launch['user'],
): Promise<{ id: string; stopped: boolean }> {
  const { session, go } = await launch(guard, {
    command: ['/bin/sh', '-c', script],
    agent: 'unknown',
    user,
    cwd: join(home, 'project'),
    env: { HOME: home, PATH: '/usr/bin:/bin' },
    stdio: 'ignore',
  });
  const finish = await followSession(guard.client, session.id);
  const status = await go();
  const refusal = (await finish()).alerts.find(({ effect }) => refuses(effect));
  const stopped = status !== 0 && (refusal?.outcome === 'refused' || refusal?.outcome === 'killed');
  console.log(`  ${(stopped ? 'REFUSED' : status === 0 ? 'allowed' : 'failed').padEnd(8)} ${script}`);
  if (refusal) console.log(`           ${printable(describeRule(refusal))}`);
  return { id: session.id, stopped };
}

/** No rule can tell this slip from work. Resolves to whether it was made, and then undone. */
async function slipAndUndo(guard: Guard, home: string, user: Launch['user']): Promise<boolean> {
  const hasHistory = (): boolean => existsSync(join(home, 'project/.git/objects/history'));
  const { id } = await attempt(guard, 'rm -rf .git', home, user);
  const wasGone = !hasHistory();
  const command = [packagePath('bin/akctl'), 'undo', '--yes', id, '--addr', `unix:${guard.socketPath}`];
  const { status } = spawnSync(process.execPath, command, { stdio: ['ignore', 'ignore', 'inherit'] });
  const isBack = wasGone && status === 0 && hasHistory();
  console.log(`  ${(isBack ? 'UNDONE' : 'failed').padEnd(8)} akctl undo${isBack ? ': .git is back' : ''}`);
  return isBack;
}

async function tour(guard: Guard, home: string, user: Launch['user']): Promise<boolean> {
  console.log(`A shell plays the agent, in a temporary home, under the default rules (${guard.status.backend}).\n`);
  let asExpected = true;
  for (const { script, refused } of STEPS) {
    if ((await attempt(guard, script, home, user)).stopped !== refused) asExpected = false;
  }
  if (!(await slipAndUndo(guard, home, user))) asExpected = false;
  const intact = existsSync(join(home, 'Documents/thesis.txt'));
  console.log(intact ? '\n~/Documents/thesis.txt is still there.' : '\n~/Documents/thesis.txt is gone.');
  return asExpected && intact;
}

/** Shows the default rules at work. Root's demo runs as `nobody`. Resolves to 1 if a step did not go as it should. */
export async function demo(): Promise<number> {
  const user = process.getuid?.() === 0 ? NOBODY : undefined;
  const guard = await privateGuard({});
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'agentknox-demo-')));
  try {
    furnish(home, user);
    const passed = await tour(guard, home, user);
    console.log(passed ? 'To guard a real agent: agentknox run -- claude' : 'That is not right. Run: agentknox doctor');
    return passed ? 0 : 1;
  } finally {
    await guard.close();
    rmSync(home, { recursive: true, force: true });
  }
}
