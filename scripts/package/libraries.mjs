import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFile } from '../bundle.mjs';
import { ROOT } from '../shell.mjs';

/** The package that holds SQLite's native code, for an architecture as Node names it. */
export const sqliteFor = (arch) => `@libsql/linux-${arch}-gnu`;

/** What cannot be bundled, by library: files that it reads, runs as a thread or loads as native code. */
const UNBUNDLED = {
  '@grpc/grpc-js': /^proto\/.*\.proto$/,
  '@grpc/reflection': /^build\/proto\/.*\.proto$/,
  'grpc-health-check': /^proto\/.*\.proto$/,
  'iced-x86': /\.wasm$/,
  'sql.js': /^dist\/sql-wasm\.wasm$/,
  piscina: /^(package\.json|dist\/.*\.js)$/,
  libsql: /^(package\.json|[\w-]+\.js)$/,
  [sqliteFor(process.arch)]: /^(package\.json|index\.node)$/,
  '@neon-rs/load': /^(package\.json|dist\/.*\.js)$/,
  'libsql/node_modules/detect-libc': /^(package\.json|lib\/.*\.js)$/,
};

/** Copies those files to dist/node_modules, so that dist/ needs nothing installed. Returns the originals' paths. */
export async function copyLibraryFiles() {
  const paths = Object.entries(UNBUNDLED).flatMap(([name, wanted]) =>
    readdirSync(join(ROOT, 'node_modules', name), { recursive: true })
      .filter((file) => wanted.test(file))
      .map((file) => join('node_modules', name, file)),
  );
  for (const path of paths) await replaceFile(join(ROOT, 'dist', path), readFileSync(join(ROOT, path)));
  return paths;
}
