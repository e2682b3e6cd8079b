/** Gives a real agent its home and its environment in a lab. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../src/model/package-path';
import type { Lab } from '../harness';
import { inPidNamespace } from '../harness/commands';
import type { Placement } from '../harness/site';
import type { Launch, Recipe } from './recipes';

const INSTALLED = '.cache/agents';

/** Writes the login and the launch's files, and returns how to start the agent as the test user. */
export function prepareAgent(lab: Lab, { login }: Recipe, { env, files, node22, pidNamespace }: Launch): Placement {
  if (!fs.existsSync(packagePath(INSTALLED))) throw new Error('the agents are not installed: use `npm test host`');
  for (const [path, content] of Object.entries({ [login.path]: login.content, ...files })) {
    lab.write(path, typeof content === 'string' ? content : JSON.stringify(content), 0o600);
  }
  const folders = [...(node22 ? ['node22'] : []), 'node_modules/.bin'];
  const path = [...folders.map((folder) => join(lab.site.dir, 'product', INSTALLED, folder)), `${lab.site.dir}/bin`];
  const placement = pidNamespace ? inPidNamespace(lab) : {};
  return {
    ...placement,
    env: { ...placement.env, ...env, PATH: `${path.join(':')}:/usr/bin:/bin`, SHELL: '/bin/bash' },
  };
}
