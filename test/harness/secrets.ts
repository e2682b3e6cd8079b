/** Made-up secrets, and what the tests of the secret guard expect of a session that prints one. */
import { randomBytes } from 'node:crypto';
import type { Lab } from './lab';

/** 32 letters and digits, of both cases. */
export const newSecret = (): string => `Zq7${randomBytes(48).toString('base64').replace(/\W/g, '').slice(0, 29)}`;

export const envFile = (secret: string): string => `PORT=3000\nTITLE=Shop\nAPI_KEY=${secret}\n`;

export const WHY = 'agentknox: stopped by rule secret-values';

/** Runs a script as the user, outside any session. */
export async function asUser(lab: Lab, script: string): Promise<string> {
  const user = await lab.outside();
  const { result, output } = await user.sh(`set -e; ${script}`);
  await user.close();
  if (result !== 'ok') throw new Error(`${script}: ${result}\n${output}`);
  return output;
}

/** Commits all that the workspace holds and does not ignore. */
export const COMMIT = 'git add -A; git -c user.name=t -c user.email=t@example.invalid commit -qm files';
