import { join } from 'node:path';
import { replaceFile } from './bundle.mjs';
import { buildNative } from './product.mjs';
import { main, ROOT } from './shell.mjs';

await main(async () => {
  await buildNative();
  // Imported late: the build may have installed their libraries only a moment ago.
  const { SOURCES } = await import('./generate/sources.mjs');
  for (const [path, make] of Object.entries(SOURCES)) await replaceFile(join(ROOT, path), await make());
});
