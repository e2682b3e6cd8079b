import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import { HOST_ARCHITECTURE, isCross } from '../cross.mjs';
import { installPackages, PACKAGES } from '../setup.mjs';
import { capture, ROOT, run } from '../shell.mjs';
import { addCrossBinaries, addOwnBinaries, DOC, LIB } from './binaries.mjs';
import { manPage } from './man.mjs';
import { loadPrograms } from './programs.mjs';
import { npmComponent, SBOM } from './sbom.mjs';

const CEDAR = 'node_modules/@cedar-policy/cedar-wasm';

const read = (path) => fs.readFileSync(join(ROOT, path), 'utf8');
const manifest = JSON.parse(read('package.json'));

/** What npm would ship, with the package's Node in place of the one on PATH. Returns what it depends on. */
async function addProduct(staging, architecture) {
  const { copy, write, link } = staging;
  const [{ files }] = Object.values(JSON.parse(capture('npm', ['pack', '--dry-run', '--json', '--ignore-scripts'])));
  for (const { path } of files) copy(path, join(/^(docs\/|bpf\/|README|LICENSE|NOTICE)/.test(path) ? DOC : LIB, path));
  // npm installs this one by itself.
  for (const part of ['package.json', 'nodejs']) copy(`${CEDAR}/${part}`, `${LIB}/dist/${CEDAR}/${part}`);
  for (const [name, path] of Object.entries(manifest.bin)) {
    write(`${LIB}/${path}`, read(path).replace(/^#!.*/, `#!/${LIB}/node`));
    link(`../lib/agentknox/${path}`, `usr/bin/${name}`);
  }
  copy('NOTICE', `${DOC}/copyright`);
  link('../../../lib/agentknox/dist/NOTICES.txt', `${DOC}/NOTICES.txt`);
  const sbom = JSON.parse(read(SBOM));
  const addBinaries = isCross(architecture) ? addCrossBinaries : addOwnBinaries;
  const { depends, components } = await addBinaries(staging, [...sbom.components, npmComponent(CEDAR)]);
  write(`${LIB}/${SBOM}`, `${JSON.stringify({ ...sbom, components }, null, 2)}\n`);
  link(`../../../lib/agentknox/${SBOM}`, `${DOC}/sbom.cdx.json`);
  return depends;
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

/** Packs the built product into `directory`, as that Debian revision, and returns the file's path. */
export async function packDeb(directory, revision, architecture = HOST_ARCHITECTURE) {
  installPackages(PACKAGES.deb);
  const work = fs.mkdtempSync(join(tmpdir(), 'agentknox-deb-'));
  const tree = join(work, 'tree');
  try {
    const staging = stagingIn(tree);
    const depends = await addProduct(staging, architecture);
    await addManuals(staging);
    addServices(staging);
    const fields = {
      architecture,
      depends,
      // A hyphen starts a pre-release for npm, and a tilde for dpkg.
      version: `${manifest.version.replace('-', '~')}-${revision}`,
      size: parseInt(capture('du', ['-sk', '--apparent-size', tree])),
      maintainer: process.env.DEBEMAIL ?? 'AgentKnox',
    };
    staging.write(
      'DEBIAN/control',
      read('deploy/debian/control').replace(/@(\w+)@/g, (_, name) => fields[name]),
    );
    run('chmod', ['-R', 'u=rwX,go=rX', tree]);
    // It may come to hold a database's password.
    fs.chmodSync(join(tree, 'etc/default/agentknox-aggregator'), 0o600);
    fs.mkdirSync(directory, { recursive: true });
    const file = join(directory, `agentknox_${fields.version}_${architecture}.deb`);
    run('dpkg-deb', ['--root-owner-group', '-Zzstd', '-z3', '--build', tree, file]);
    return file;
  } finally {
    fs.rmSync(work, { recursive: true });
  }
}
