/** The `akctl fleet` commands and their flags. */
import type { Command } from 'commander';
import { add, LIMIT } from './add-command';

type Commands = typeof import('./commands/fleet');

export function addFleetCommands(akctl: Command): void {
  const fleet = akctl.command('fleet').description('ask an aggregator; --addr names it (default: 127.0.0.1:36930)');
  const addQuery = (name: keyof Commands, description: string): Command =>
    add(fleet, name, description, async (options) => (await import('./commands/fleet'))[name](options));
  const filtered = (command: Command): Command =>
    command
      .option('--host <name>', 'only from this source')
      .option('--agent <name>', 'only of this agent')
      .option(...LIMIT);

  addQuery('sources', 'list the hosts, and whether each is alive and protected');
  addQuery('ui', "print a link to the fleet's pages");
  filtered(addQuery('sessions', 'list sessions, the latest to change first'));
  filtered(addQuery('query', 'print events, newest first'))
    .option('--session <id>', 'only of this session; a prefix is enough')
    .option('--kind <kind>', 'only of this kind')
    .option('--rule <name>', 'only those that this rule decided')
    .option('--text <words>', 'only those that mention each of these words')
    .option('--since <time>', 'from this time on, or this long ago')
    .option('--until <time>', 'before this time, or this long ago')
    .option('--page <token>', 'go on where the page before ended');
}
