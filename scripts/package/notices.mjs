import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFile } from '../bundle.mjs';
import { ROOT } from '../shell.mjs';

/** Shipped, though no bundle imports them: headers in the addon, and the shapes of tokens. */
const COPIED_FROM = ['node_modules/node-addon-api', 'node_modules/@secretlint/secretlint-rule-preset-recommend'];

function noticeOf(folder) {
  const read = (file) => readFileSync(join(ROOT, folder, file), 'utf8').trim();
  const { name, version, license, author, repository } = JSON.parse(read('package.json'));
  const files = readdirSync(join(ROOT, folder)).filter((file) => /^(licen[sc]e|copying|notice)/i.test(file));
  // Some libraries have their terms only in the last section of the README.
  const readme = readdirSync(join(ROOT, folder)).find((file) => /^readme/i.test(file));
  const texts = files.length > 0 ? files.map(read) : (readme && /^#+ licen[sc]e[^]*/im.exec(read(readme))) || [];
  const facts = { Licence: license, Author: author?.name ?? author, Source: repository?.url ?? repository };
  const lines = Object.entries(facts).flatMap(([label, value]) => (value ? `${label}: ${value}` : []));
  return [`== ${name} ${version}`, lines.join('\n'), ...texts].join('\n\n');
}

/** The folder of each library that one of the files in `shipped` belongs to. */
export function librariesOf(shipped) {
  const folders = shipped.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  return [...new Set([...COPIED_FROM, ...folders])].sort();
}

/** Writes dist/NOTICES.txt: the terms of the libraries in these folders. */
export async function writeNotices(folders) {
  await replaceFile(join(ROOT, 'dist/NOTICES.txt'), `${folders.map(noticeOf).join('\n\n\n')}\n`);
}
