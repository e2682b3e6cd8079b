import { openBodies } from '../../export/bodies';
import { firstIn } from '../../history/merge';
import { change, type CommonOptions } from '../daemon-link';
import { type Source, withSources } from '../history/source';
import { printJson } from '../output';

async function bodyIn({ stateDir, options }: Source, handle: string): Promise<unknown> {
  if (stateDir === undefined) return change(options, (client) => client.expand(handle));
  const json = openBodies(stateDir, console).expand(handle.trim(), () => true);
  return json && (JSON.parse(json.toString()) as unknown);
}

export async function logExpand(handle: string, options: CommonOptions): Promise<void> {
  const body = await withSources(options, (sources) => firstIn(sources, (source) => bodyIn(source, handle)));
  if (body === undefined) throw new Error(`no body "${handle.slice(0, 64)}" is kept for you`);
  printJson(body);
}
