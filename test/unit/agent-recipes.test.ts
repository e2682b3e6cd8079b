import { readAgentFiles } from '../../src/agents/files';
import { packagePath } from '../../src/model/package-path';
import { AGENTS } from '../agents/recipes';

test('each file in agents/ has a recipe in test/agents/recipes.ts, which starts its command', () => {
  const shipped = readAgentFiles(packagePath('agents')).map(({ definition }) => [
    definition?.name,
    definition?.command,
  ]);
  const tested = AGENTS.map(({ name, recipe }) => [name, recipe.launch('', '').argv[0]]);
  expect(tested.sort()).toEqual(shipped.sort());
});
