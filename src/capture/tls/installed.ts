/** Finds the large programs and addons of the installed agents. None of them is run. */
import { readdir, realpath, stat } from 'node:fs/promises';
import { delimiter, isAbsolute, join } from 'node:path';

/** A smaller file is resolved sooner than an agent can connect. */
const LARGE = 16 << 20;
const NPM_PACKAGE = /^.*\/node_modules\/(?:@[^/]+\/)?[^/]+(?=\/)/;

/** An npm command is often a launcher, for a program in its package or in that package's twin for this platform. */
async function filesOf(command: string): Promise<string[]> {
  const file = await realpath(command);
  const [root] = NPM_PACKAGE.exec(file) ?? [];
  const listings = (root ? [root, `${root}-linux-${process.arch}`] : []).map((folder) =>
    readdir(folder, { recursive: true, withFileTypes: true }).catch(() => []),
  );
  const entries = (await Promise.all(listings)).flat().filter((entry) => entry.isFile());
  const programs = entries.filter(({ name }) => /^[^.]+(\.exe|\.node)?$/.test(name));
  return [file, ...programs.map(({ parentPath, name }) => join(parentPath, name))];
}

/** Those of the commands on `searchPath`, each file once. What is missing or cannot be read is passed over. */
export async function* installedPrograms(commands: string[], searchPath = ''): AsyncGenerator<string> {
  const seen = new Set<string>();
  const folders = searchPath.split(delimiter).filter(isAbsolute);
  for (const command of folders.flatMap((folder) => commands.map((name) => join(folder, name)))) {
    for (const file of await filesOf(command).catch(() => [])) {
      const { size = 0, dev, ino } = (await stat(file).catch(() => undefined)) ?? {};
      if (size >= LARGE && !seen.has(`${dev} ${ino}`)) yield file;
      seen.add(`${dev} ${ino}`);
    }
  }
}
