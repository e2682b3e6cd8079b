/** Tells a variable that holds a secret, or injects code, from one that is only a setting. */
import { existsSync } from 'node:fs';
import { redactSecrets } from '../../export/secrets';
import { namesSecret } from '../../export/secrets/names';

const SWITCH = /^(?:|0|1|true|false|yes|no|on|off)$/i;

const INJECTS = /^(?:LD_PRELOAD|LD_AUDIT|BASH_ENV|BUN_INSPECT.*)$/;
const RUNTIME_OPTIONS = /^(?:NODE|BUN)_OPTIONS$/;
const LOADS_CODE = /(?:^|[\s"])(?:-r|--(?:require|import|preload|(?:experimental[-_])?loader|inspect[\w-]*))(?![\w-])/;

/** Whether it would have the agent's own process load or take orders from other code. */
export function injectsCode(name: string, value: string): boolean {
  return INJECTS.test(name) || (RUNTIME_OPTIONS.test(name) && LOADS_CODE.test(value));
}

/** A switch is no secret, and neither is the path of a file, such as `GOOGLE_APPLICATION_CREDENTIALS`. */
export function isNamedAsSecret(name: string, value: string): boolean {
  if (SWITCH.test(value) || (value.startsWith('/') && existsSync(value))) return false;
  return namesSecret(name, value);
}

/**
 * The value with no secret in it, or undefined if it cannot be parted from one. A URL keeps its host, so that its tool
 * fails to log in there and does not go to a default host.
 */
export function withoutSecrets(value: string): string | undefined {
  const withoutPasswords = value.replace(/(:\/\/[^\s/:@]*):[^\s/]*@/g, '$1@').replaceAll('://@', '://');
  const withoutUsers = value.replace(/:\/\/[^\s/]*@/g, '://');
  return [withoutPasswords, withoutUsers].find((text) => redactSecrets(text) === text);
}
