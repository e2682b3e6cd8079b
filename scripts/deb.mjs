import { join } from 'node:path';
import { ARCHITECTURES, buildCross, HOST_ARCHITECTURE, isCross } from './cross.mjs';
import { buildLibrary } from './library.mjs';
import { packDeb } from './package/deb.mjs';
import { buildProduct } from './product.mjs';
import { Failure, main, ROOT } from './shell.mjs';

const USAGE = 'Usage: npm run deb [amd64|arm64] [REVISION], where the revision is such as 2 or 1+team1';

await main(async (args) => {
  const architecture = ARCHITECTURES.includes(args[0]) ? args.shift() : HOST_ARCHITECTURE;
  const [revision = '1', ...rest] = args;
  if (rest.length > 0 || !/^\d[a-z\d.+~]*$/.test(revision)) throw new Failure(USAGE);
  if (isCross(architecture)) await buildCross();
  await buildProduct();
  await buildLibrary();
  console.log(await packDeb(join(ROOT, 'build'), revision, architecture));
});
