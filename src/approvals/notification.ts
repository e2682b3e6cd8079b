/** Announces an approval on a user's desktop. */
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { promisify } from 'node:util';
import { summaryOf } from '../approvals/action';
import type { Approval } from '../model/approval';
import { findAccount } from '../sensors/accounts';

const SHOWN = 300;
const TIMEOUT_MS = 10_000;
const SERVICE = 'org.freedesktop.Notifications';
const CALL = ['--dest', SERVICE, '--object-path', '/org/freedesktop/Notifications', '--method', `${SERVICE}.Notify`];

/** Any user can read a command line, so the arguments, which may hold a secret, are left to `akctl approvals`. */
function bodyOf({ id, uid, rule_name, action: { op, resource } }: Approval, socket: string | undefined): string {
  const lines = [
    summaryOf({ op, resource: resource.slice(-SHOWN) }, uid),
    `Rule ${rule_name}, approval ${id}`,
    `See it with: akctl ${socket ? `--addr unix:${socket} ` : ''}approvals`,
  ];
  // A desktop reads the body as markup.
  return lines.join('\n').replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

/** Runs gdbus as that user, on their session bus. A user with no bus has no desktop. */
export async function notify(approval: Approval, user: string, socket: string | undefined): Promise<void> {
  const account = await findAccount(user);
  const bus = `/run/user/${account?.uid}/bus`;
  if (!account || !existsSync(bus)) return;
  const texts = ['dialog-question', `AgentKnox: ${approval.agent} asks for approval`, bodyOf(approval, socket)];
  // GVariant's text format takes a JSON string as it is.
  const values = [
    '"AgentKnox"',
    'uint32 0',
    ...texts.map((text) => JSON.stringify(text)),
    '@as []',
    '@a{sv} {}',
    'int32 0',
  ];
  const env = { PATH: '/usr/bin:/bin', LC_ALL: 'C.UTF-8', DBUS_SESSION_BUS_ADDRESS: `unix:path=${bus}` };
  const options = { uid: account.uid, gid: account.gid, cwd: '/', env, timeout: TIMEOUT_MS, killSignal: 9 };
  await promisify(execFile)('gdbus', ['call', '--session', ...CALL, ...values], options);
}
