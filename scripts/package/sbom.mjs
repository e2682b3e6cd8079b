import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFile } from '../bundle.mjs';
import { ROOT } from '../shell.mjs';

export const SBOM = 'dist/sbom.cdx.json';

/** Linked into the addon: each library's licence, and the Debian package that it comes from. */
const LINKED = { libbpf: ['LGPL-2.1-only OR BSD-2-Clause', 'libbpf-dev'], nghttp2: ['MIT', 'libnghttp2-dev'] };

export function component(name, version, licence, purl) {
  return { type: 'library', name, version, purl, licenses: licence && [{ expression: licence }] };
}

export function npmComponent(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(ROOT, folder, 'package.json'), 'utf8'));
  return component(name, version, license, `pkg:npm/${name.replace('@', '%40')}@${version}`);
}

/** It has no version on a system without dpkg. */
function linkedComponent([name, [licence, from]]) {
  const version = spawnSync('dpkg-query', ['-W', '-f', '${Version}', from], { encoding: 'utf8' }).stdout;
  if (!version) return component(name, undefined, licence);
  const system = /^ID="?([\w.-]+)/m.exec(readFileSync('/etc/os-release', 'utf8'))[1];
  return component(name, version, licence, `pkg:deb/${system}/${from}@${encodeURIComponent(version)}`);
}

/** Writes a CycloneDX bill of materials: the libraries in these folders, and those that the addon holds. */
export async function writeSbom(folders) {
  const bundled = new Map(folders.map(npmComponent).map((each) => [each.purl, each]));
  const sbom = {
    bomFormat: 'CycloneDX',
    specVersion: '1.6',
    version: 1,
    metadata: { component: { ...npmComponent('.'), type: 'application' } },
    components: [...bundled.values(), ...Object.entries(LINKED).map(linkedComponent)],
  };
  await replaceFile(join(ROOT, SBOM), `${JSON.stringify(sbom, null, 2)}\n`);
}
