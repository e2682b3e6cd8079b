import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { replaceFile } from '../bundle.mjs';
import { ROOT } from '../shell.mjs';

export const SBOM = 'dist/sbom.cdx.json';

/** Linked into the addon: each library's licence, and the Debian package that it comes from. */
const LINKED = { libbpf: ['LGPL-2.1-only OR BSD-2-Clause', 'libbpf-dev'], nghttp2: ['MIT', 'libnghttp2-dev'] };

export function component(name, version, licence, purl) {
  return { type: 'library', name, version, purl, licenses: licence && [{ expression: licence }] };
}

export function npmComponent(folder) {
  const { name, version, license } = JSON.parse(readFileSync(resolve(ROOT, folder, 'package.json'), 'utf8'));
  return component(name, version, license, `pkg:npm/${name.replace('@', '%40')}@${version}`);
}

/** The distribution and version of an installed package. There are none on a system without dpkg. */
function installed(name) {
  const version = spawnSync('dpkg-query', ['-W', '-f', '${Version}', name], { encoding: 'utf8' }).stdout;
  return version ? { version, system: /^ID="?([\w.-]+)/m.exec(readFileSync('/etc/os-release', 'utf8'))[1] } : {};
}

/** The libraries that the addon holds. `originOf` gives a package's distribution and version. */
export function linkedComponents(originOf = installed) {
  return Object.entries(LINKED).map(([name, [licence, from]]) => {
    const { system, version } = originOf(from);
    return component(name, version, licence, version && `pkg:deb/${system}/${from}@${encodeURIComponent(version)}`);
  });
}

/** Writes a CycloneDX bill of materials: the libraries in these folders, and those that the addon holds. */
export async function writeSbom(folders) {
  const bundled = new Map(folders.map(npmComponent).map((each) => [each.purl, each]));
  const sbom = {
    bomFormat: 'CycloneDX',
    specVersion: '1.6',
    version: 1,
    metadata: { component: { ...npmComponent('.'), type: 'application' } },
    components: [...bundled.values(), ...linkedComponents()],
  };
  await replaceFile(join(ROOT, SBOM), `${JSON.stringify(sbom, null, 2)}\n`);
}
