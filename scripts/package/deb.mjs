import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import { installPackages, PACKAGES } from '../setup.mjs';
import { capture, Failure, ROOT, run } from '../shell.mjs';
import { manPage } from './man.mjs';
import { loadPrograms } from './programs.mjs';
import { component, npmComponent, SBOM } from './sbom.mjs';

const LIB = 'usr/lib/agentknox';
const DOC = 'usr/share/doc/agentknox';
const CEDAR = 'node_modules/@cedar-policy/cedar-wasm';
const BINARIES = ['node', 'build/agentknox.node', 'build/gate', 'dist/node_modules/@libsql/linux-x64-gnu/index.node'];

const read = (path) => fs.readFileSync(join(ROOT, path), 'utf8');
const manifest = JSON.parse(read('package.json'));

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

/** What npm would ship, with this Node in place of the one on PATH. */
function addProduct({ copy, write, link }) {
  const { node, licence } = ownNode();
  const [{ files }] = Object.values(JSON.parse(capture('npm', ['pack', '--dry-run', '--json', '--ignore-scripts'])));
  for (const { path } of files) copy(path, join(/^(docs\/|bpf\/|README|LICENSE|NOTICE)/.test(path) ? DOC : LIB, path));
  // npm installs this one by itself.
  for (const part of ['package.json', 'nodejs']) copy(`${CEDAR}/${part}`, `${LIB}/dist/${CEDAR}/${part}`);
  copy(node, `${LIB}/node`);
  for (const [name, path] of Object.entries(manifest.bin)) {
    write(`${LIB}/${path}`, read(path).replace(/^#!.*/, `#!/${LIB}/node`));
    link(`../lib/agentknox/${path}`, `usr/bin/${name}`);
  }
  copy(licence, `${DOC}/LICENSE.node`);
  copy('NOTICE', `${DOC}/copyright`);
  link('../../../lib/agentknox/dist/NOTICES.txt', `${DOC}/NOTICES.txt`);
  const sbom = JSON.parse(read(SBOM));
  const { node: version } = process.versions;
  sbom.components.push(npmComponent(CEDAR), component('node', version, 'MIT', `pkg:generic/node@${version}`));
  write(`${LIB}/${SBOM}`, `${JSON.stringify(sbom, null, 2)}\n`);
  link(`../../../lib/agentknox/${SBOM}`, `${DOC}/sbom.cdx.json`);
}

async function addManuals({ write }) {
  const about = {
    version: manifest.version,
    date: new Date().toISOString().slice(0, 10),
    names: Object.keys(manifest.bin),
  };
  for (const { program, completion } of await loadPrograms()) {
    write(`usr/share/man/man1/${program.name()}.1.gz`, gzipSync(manPage(program, about), { level: 9 }));
    write(`usr/share/bash-completion/completions/${program.name()}`, completion);
  }
}

function addServices({ tree, copy, write }) {
  copy('deploy/systemd', 'lib/systemd/system');
  copy('deploy/agentknox.yaml', 'etc/agentknox/agentknox.yaml');
  copy('policies/default', 'etc/agentknox/policies');
  copy('deploy/agentknox-aggregator.env', 'etc/default/agentknox-aggregator');
  const settings = capture('find', ['etc', '-type', 'f', '-printf', '/%p\n'], { cwd: tree });
  write('DEBIAN/conffiles', settings);
  for (const script of ['postinst', 'prerm', 'postrm']) copy(`deploy/debian/${script}`, `DEBIAN/${script}`);
  write('DEBIAN/md5sums', capture('find', ['usr', 'lib', '-type', 'f', '-exec', 'md5sum', '{}', '+'], { cwd: tree }));
}

/** The system libraries that the binaries link, at the versions that they need. */
function linkedLibraries(work, tree) {
  // dpkg-shlibdeps insists on a source package.
  fs.mkdirSync(join(work, 'debian'));
  fs.writeFileSync(join(work, 'debian/control'), '');
  const binaries = BINARIES.map((path) => join(tree, LIB, path));
  return capture('dpkg-shlibdeps', ['-O', '--warnings=0', ...binaries], { cwd: work })
    .replace('shlibs:Depends=', '')
    .trim();
}

function stagingIn(tree) {
  const place = (path) => {
    fs.mkdirSync(dirname(join(tree, path)), { recursive: true });
    return join(tree, path);
  };
  return {
    tree,
    copy: (from, to) => fs.cpSync(resolve(ROOT, from), place(to), { recursive: true }),
    write: (to, contents) => fs.writeFileSync(place(to), contents),
    link: (target, to) => fs.symlinkSync(target, place(to)),
  };
}

/** Packs the built product into `directory`, once for each Debian revision, and returns the files' paths. */
export async function packDeb(directory, revisions) {
  installPackages(PACKAGES.deb);
  const work = fs.mkdtempSync(join(tmpdir(), 'agentknox-deb-'));
  const tree = join(work, 'tree');
  try {
    const staging = stagingIn(tree);
    addProduct(staging);
    await addManuals(staging);
    addServices(staging);
    const fields = {
      depends: linkedLibraries(work, tree),
      size: parseInt(capture('du', ['-sk', '--apparent-size', tree])),
      maintainer: process.env.DEBEMAIL ?? 'AgentKnox',
    };
    fs.mkdirSync(directory, { recursive: true });
    return revisions.map((revision) => {
      // A hyphen starts a pre-release for npm, and a tilde for dpkg.
      const version = `${manifest.version.replace('-', '~')}-${revision}`;
      const control = read('deploy/debian/control').replace(/@(\w+)@/g, (_, name) => ({ ...fields, version })[name]);
      staging.write('DEBIAN/control', control);
      run('chmod', ['-R', 'u=rwX,go=rX', tree]);
      // It may come to hold a database's password.
      fs.chmodSync(join(tree, 'etc/default/agentknox-aggregator'), 0o600);
      const file = join(directory, `agentknox_${version}_amd64.deb`);
      run('dpkg-deb', ['--root-owner-group', '-Zzstd', '-z3', '--build', tree, file]);
      return file;
    });
  } finally {
    fs.rmSync(work, { recursive: true });
  }
}
