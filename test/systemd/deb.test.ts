/** The Debian package's life on a whole machine, with real dpkg and systemd. Each test goes on from the one before. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { bootMachine, type Machine } from './machine';

const HOME = '/home/dev';
const CONFIG = '/etc/agentknox/agentknox.yaml';
const ATTEMPT = `echo >${HOME}/ask; read -r result <${HOME}/answer; echo $result`;

/** A user's agent that starts as early as a login could. */
const AGENT_UNIT = `[Unit]
After=systemd-user-sessions.service
[Service]
Type=exec
User=dev
WorkingDirectory=${HOME}
ExecStart=${HOME}/claude agent.sh
[Install]
WantedBy=multi-user.target`;

/** Notes what the daemon has logged by the moment at which logins are about to open. */
const BEFORE_LOGINS = `[Service]
ExecStartPre=sh -c 'journalctl --sync; journalctl -b -u agentknox -o cat >/run/before-logins'`;

// The machine has a limit of its own for each command.
jest.setTimeout(60 * 60_000);

let machine: Machine;

const sh = (script: string) => machine.sh(script);
const write = (path: string, text: string) => sh(`mkdir -p "$(dirname ${path})"; cat >${path} <<'END'\n${text}\nEND`);
const show = (unit: string, property: string) => sh(`systemctl show --value -p ${property} ${unit}`);
const sessions = async () => (await sh('akctl sessions')).match(/^\S+ +claude-code +\d+/gm);

/** The agent opens its key until the answer is `wanted`. */
const untilAgentIs = (wanted: string) => sh(`until [ "$(${ATTEMPT})" = ${wanted} ]; do sleep 0.5; done`);

async function expectGuarding(): Promise<void> {
  const state = await sh('systemctl show -p Type,ActiveState,StatusText,NRestarts agentknox');
  const wanted = ['ActiveState=active', 'NRestarts=0', 'StatusText=Guarding with bpf-lsm', 'Type=notify'];
  expect(state.split('\n').sort()).toEqual(wanted);
}

beforeAll(async () => {
  machine = await bootMachine();
  await write(`${HOME}/agent.sh`, readFileSync(join(__dirname, 'agent.sh'), 'utf8'));
  await write(`${HOME}/.ssh/id_ed25519`, 'secret');
  await write('/etc/systemd/system/agent.service', AGENT_UNIT);
  await write('/etc/systemd/system/systemd-user-sessions.service.d/note.conf', BEFORE_LOGINS);
  await sh(
    `useradd dev; cd ${HOME}; cp /bin/dash claude; mkfifo ask answer; chown -R dev: .; systemctl enable --now agent`,
  );
});

afterAll(() => machine?.stop());

test('when dpkg has installed it, the daemon alone runs, and guards an agent that was already running', async () => {
  expect(await sh(`cat /proc/1/comm; ${ATTEMPT}`)).toBe('systemd\nopened');
  await sh('dpkg --install /mnt/current.deb');
  await expectGuarding();
  expect(await sh(ATTEMPT)).toBe('refused');
  expect(await sh(`readlink /proc/${await show('agentknox', 'MainPID')}/exe`)).toBe('/usr/lib/agentknox/node');
  expect(await show('agentknox-aggregator', 'ActiveState,UnitFileState')).toBe('inactive\ndisabled');
});

test("the aggregator runs within its unit's restrictions, as its own user", async () => {
  await sh(`systemctl start agentknox-aggregator
    until journalctl -u agentknox-aggregator | grep -E '"ready"|exited'; do sleep 1; done`);
  expect(await show('agentknox-aggregator', 'NRestarts,ActiveState')).toBe('0\nactive');
  expect(await sh('stat -c %U /var/lib/agentknox-aggregator/*.db')).toBe('agentknox-aggregator');
});

test('after a reboot it is guarding before logins open', async () => {
  await machine.reboot();
  expect(await sh('cat /run/before-logins')).toContain('"msg":"ready"');
  await expectGuarding();
  expect(await sh(ATTEMPT)).toBe('refused');
});

test('a purge, even with a broken config, frees the live session and leaves no daemon, pin or file', async () => {
  const daemon = await show('agentknox', 'MainPID');
  await sh(`echo 'dryRun: [' >>${CONFIG}; dpkg --purge agentknox`);
  await untilAgentIs('opened');
  expect(await sh('cat /proc/self/mounts')).not.toContain('/var/lib/agentknox');
  const left = `find /etc /usr/lib /var/lib -name 'agentknox*'; if [ -e /proc/${daemon} ]; then echo daemon; fi`;
  expect(await sh(left)).toBe('');
});

test('an upgrade from the first release keeps the edited config and the live session, which is refused throughout', async () => {
  await sh('dpkg --install /mnt/release.deb');
  // That release's unit does not wait for the daemon.
  await sh(`until journalctl _PID=$(systemctl show --value -p MainPID agentknox) | grep '"msg":"ready"'; do
    systemctl is-active agentknox; sleep 2; done`);
  await untilAgentIs('refused');
  const [before, listed] = [await show('agentknox', 'MainPID'), await sessions()];
  expect(listed).toEqual([expect.stringMatching(` ${await show('agent', 'MainPID')}$`)]);

  const answers = await sh(`echo 'nodeName: edited' >>${CONFIG}
    (if dpkg --force-confold --install /mnt/current.deb >/run/upgrade.log 2>&1; then :; fi; touch /run/upgraded) &
    until [ -e /run/upgraded ]; do ${ATTEMPT}; sleep 0.1; done`);

  expect(new Set(answers.split('\n'))).toEqual(new Set(['refused']));
  expect(await sh("cat /run/upgrade.log; dpkg-query --show -f '${Status} ${Version}' agentknox")).toMatch(
    /ok installed \S+-2$/,
  );
  await expectGuarding();
  expect(await show('agentknox', 'MainPID')).not.toBe(before);
  expect(await sh(`cat ${CONFIG}`)).toContain('nodeName: edited');
  expect(await sessions()).toEqual(listed);
  expect(await sh(ATTEMPT)).toBe('refused');
});

test('logins open without a daemon that cannot start', async () => {
  await sh(`echo 'dryRun: [' >>${CONFIG}`);
  await machine.reboot();
  expect(await sh('cat /run/before-logins')).toContain('Failed to start');
  expect(await show('systemd-user-sessions', 'ActiveState')).toBe('active');
});
