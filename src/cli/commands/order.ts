import { type Order, ORDERS } from '../../model/orders';
import { change, type CommonOptions } from '../daemon-link';
import { holderOf, latestActive } from '../local-daemons';
import { printResult } from '../output';

/** With no id, the order is for the latest active session in this workspace. */
export async function order(verb: Order, named: string | undefined, options: CommonOptions): Promise<void> {
  const id = named ?? (await latestActive(options));
  const daemon = await holderOf(id, options, (client) => client.sessions());
  const session = await change(daemon, (client) => client[verb](id));
  printResult(options, session, `${ORDERS[verb].done} ${session.id}`);
}
