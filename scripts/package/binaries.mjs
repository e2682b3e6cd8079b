/** The part of the Debian package that depends on the architecture. Paths are relative to /usr/lib/agentknox. */
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { CROSS_BUILD, crossLibraries, crossModule, TRIPLET } from '../cross.mjs';
import { capture, Failure } from '../shell.mjs';
import { sqliteFor } from './libraries.mjs';
import { component, linkedComponents, npmComponent } from './sbom.mjs';

export const LIB = 'usr/lib/agentknox';
export const DOC = 'usr/share/doc/agentknox';

const BUILT = ['build/agentknox.node', 'build/gate'];
const sqliteIn = (arch) => `dist/node_modules/${sqliteFor(arch)}`;

/** The Node that runs this script, which the package takes as its own. */
function ownNode() {
  const node = fs.realpathSync(process.execPath);
  const places = ['../LICENSE', '../share/doc/nodejs/copyright'].map((path) => join(dirname(node), path));
  const licence = places.find(fs.existsSync);
  if (process.config.variables.node_shared || !licence) {
    const lack = licence ? "needs its distribution's libnode" : 'has no LICENSE beside it';
    throw new Failure(`The package carries the Node that builds it, and ${node} ${lack}. Use a build from nodejs.org.`);
  }
  return { node, licence };
}

/** The system libraries that the binaries link, at the versions that they need. `known` names those that dpkg cannot. */
function linkedLibraries({ tree }, binaries, { known = '', flags = [], env } = {}) {
  // dpkg-shlibdeps insists on a source package.
  const source = dirname(tree);
  fs.mkdirSync(join(source, 'debian'));
  fs.writeFileSync(join(source, 'debian/control'), '');
  fs.writeFileSync(join(source, 'debian/shlibs.local'), known);
  const args = ['-O', '--warnings=0', ...flags, ...binaries.map((path) => join(tree, LIB, path))];
  return capture('dpkg-shlibdeps', args, { cwd: source, env: { ...process.env, ...env } })
    .replace('shlibs:Depends=', '')
    .trim();
}

/** Adds this Node to the staged product. Returns what the package depends on, and its bill's `components` amended. */
export function addOwnBinaries(staging, components) {
  const { node, licence } = ownNode();
  const { node: version } = process.versions;
  staging.copy(node, `${LIB}/node`);
  staging.copy(licence, `${DOC}/LICENSE.node`);
  return {
    depends: linkedLibraries(staging, ['node', ...BUILT, `${sqliteIn(process.arch)}/index.node`]),
    components: [...components, component('node', version, 'MIT', `pkg:generic/node@${version}`)],
  };
}

/** The same for a cross build, whose binaries replace this machine's. It has no Node to carry, and uses the system's. */
export async function addCrossBinaries(staging, components) {
  const [libraries, sqlite] = [await crossLibraries(), await crossModule(sqliteFor('arm64'))];
  for (const name of fs.readdirSync(join(staging.tree, LIB, 'build')))
    staging.copy(`${CROSS_BUILD}/${name}`, `${LIB}/build/${name}`);
  fs.rmSync(join(staging.tree, LIB, sqliteIn(process.arch)), { recursive: true });
  for (const name of ['package.json', 'index.node'])
    staging.copy(join(sqlite, name), `${LIB}/${sqliteIn('arm64')}/${name}`);
  staging.link('/usr/bin/node', `${LIB}/node`);

  const linked = linkedLibraries(staging, [...BUILT, `${sqliteIn('arm64')}/index.node`], {
    known: 'libelf 1 libelf1\nlibz 1 zlib1g\n',
    flags: [`/usr/${TRIPLET}/lib`, ...['usr/lib', 'lib'].map((folder) => join(libraries.tree, folder, TRIPLET))].map(
      (folder) => `-l${folder}`,
    ),
    env: { DEB_HOST_ARCH: 'arm64', DEB_HOST_GNU_TYPE: TRIPLET, DEB_HOST_MULTIARCH: TRIPLET },
  });
  const added = [
    npmComponent(sqlite),
    ...linkedComponents((name) => ({ system: 'debian', version: libraries.versions[name] })),
  ];
  const replaced = [sqliteFor(process.arch), ...added.map(({ name }) => name)];
  return {
    // The cross compiler's copies of the libraries have names of their own.
    depends: `${linked.replaceAll(/:arm64|-arm64-cross/g, '')}, nodejs (>= 20)`,
    components: [...components.filter(({ name }) => !replaced.includes(name)), ...added],
  };
}
