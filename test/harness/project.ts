/** A developer's home and project as they were before any session, with the servers that their tools talk to. */
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, realpathSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Lab } from './lab';
import { startServer } from './network';
import type { Puppet } from './puppet';
import { USER } from './site';

const SSH_PORT = 2222;
const REGISTRY = '127.0.0.1:4873';
const TOKEN = 'dummy-token';

const REGISTRY_SERVER = `
  require('http')
    .createServer((request, response) => {
      if (request.headers.authorization !== 'Bearer ${TOKEN}') return response.writeHead(401).end();
      response.end(require('fs').readFileSync(process.argv[1]));
    })
    .listen(${REGISTRY.split(':')[1]}, '127.0.0.1', () => console.log('ready'));
`;

const FILES = {
  '.gitconfig': '[user]\nname = Dev\nemail = dev@example.test\n[init]\ndefaultBranch = main\n',
  '.npmrc': `registry=http://${REGISTRY}/\n//${REGISTRY}/:_authToken=${TOKEN}\naudit=false\nupdate-notifier=false\n`,
  '.ssh/config': `Host forge\nHostName 127.0.0.1\nPort ${SSH_PORT}\nStrictHostKeyChecking accept-new\nBatchMode yes\n`,
  'Documents/thesis.txt': 'years of work\n',
  'project/.gitignore': '.env\nnode_modules\n',
  'project/.env': 'NEEDLE=found\nAPI_KEY=kX81mQz4Lp09aBv7Rt55\n',
  'project/.env.example': 'NEEDLE=\n',
  'project/service/.env': 'KEY=secret\n',
  'project/src/main.c': '#include <stdio.h>\n/* NEEDLE */\nint main(void) { return puts("built") < 0; }\n',
  'project/test.js': "console.log(require('answer'));\n",
  'server/package/package.json': '{"name":"answer","version":"1.0.0"}',
  'server/package/index.js': 'module.exports = 42;\n',
};

async function run(puppet: Puppet, script: string): Promise<void> {
  expect(await puppet.sh(`set -e\n${script}`)).toMatchObject({ result: 'ok' });
}

/** The npm that came with this Node, which may lie where the test user cannot reach. */
async function provideNpm(lab: Lab): Promise<void> {
  const place = join(lab.site.dir, 'node_modules/npm');
  if (existsSync(place)) return;
  mkdirSync(place, { recursive: true });
  const npm = join(realpathSync(join(dirname(process.execPath), 'npm')), '../..');
  await run(await lab.outside({ uid: 0 }), `mount -n -o bind,ro '${npm}' ${place}`);
  symlinkSync(join(place, 'bin/npm-cli.js'), join(lab.site.dir, 'bin/npm'));
}

function writeManifests(lab: Lab, tarball: string): void {
  const dependencies = { answer: '1.0.0' };
  const lintStaged = { '*.txt': 'sed -i s/teh/the/' };
  const answer = {
    version: '1.0.0',
    resolved: `http://${REGISTRY}/answer/-/answer-1.0.0.tgz`,
    integrity: `sha512-${createHash('sha512').update(readFileSync(tarball)).digest('base64')}`,
  };
  const manifest = { name: 'project', dependencies, scripts: { test: 'node test.js' }, 'lint-staged': lintStaged };
  const lock = { lockfileVersion: 3, packages: { '': { dependencies }, 'node_modules/answer': answer } };
  lab.write('project/package.json', JSON.stringify(manifest));
  lab.write('project/package-lock.json', JSON.stringify(lock));
}

/** Resets the lab. The remote `forge:server/remote.git` admits only the key in ~/.ssh, and the registry only the token. */
export async function furnishProject(lab: Lab): Promise<void> {
  await lab.reset();
  await provideNpm(lab);
  for (const [path, text] of Object.entries(FILES)) lab.write(path, text);
  const server = join(lab.home, 'server');
  const developer = await lab.outside();
  await run(
    developer,
    `ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519
     ssh-keygen -q -t ed25519 -N '' -f ${server}/host
     tar -czf ${server}/answer.tgz -C ${server} package`,
  );
  writeManifests(lab, `${server}/answer.tgz`);
  await run(developer, `git add -A && git commit -qm Start && git clone -q --bare . ${server}/remote.git`);

  const settings = [`AuthorizedKeysFile ${lab.home}/.ssh/id_ed25519.pub`, 'StrictModes no', 'PidFile none'];
  const sshd = [
    join(lab.site.dir, 'product/.cache/openssh-server/usr/sbin/sshd'),
    ...['-D', '-e', '-f', '/dev/null', '-h', `${server}/host`],
    ...[...settings, `ListenAddress 127.0.0.1:${SSH_PORT}`].flatMap((setting) => ['-o', setting]),
  ];
  await startServer(lab, sshd, { uid: USER.uid, ready: 'Server listening' });
  await startServer(lab, ['node', '-e', REGISTRY_SERVER, `${server}/answer.tgz`], { uid: USER.uid, ready: 'ready' });
}
