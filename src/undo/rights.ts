import { native } from '../../native/binding';

export interface User {
  uid: number;
  /** The primary group comes first. */
  gids: number[];
}

const NO_GROUP = 65534;
/** An id that no account has: -2. */
const NO_USER = 2 ** 32 - 2;

/**
 * Gives this process the user's rights to files, for good. Its real and saved ids are neither root's nor the user's, so
 * the user's processes, and with them the sessions, can neither signal nor trace it. Load every library before the call.
 */
export function become({ uid, gids }: User): void {
  if (process.geteuid?.() === uid) return;
  process.setgroups!(gids);
  process.setgid!(gids[0] ?? NO_GROUP);
  native.setUserIds(NO_USER, uid);
}

/** For root's commands, which look into several users' stores in turn. Nothing else may run meanwhile. */
export async function actingAs<T>({ uid, gids }: User, work: () => T | Promise<T>): Promise<T> {
  if (process.geteuid?.() === uid) return work();
  const [ownGid, ownGids] = [process.getegid!(), process.getgroups!()];
  process.setgroups!(gids);
  process.setegid!(gids[0] ?? NO_GROUP);
  process.seteuid!(uid);
  try {
    return await work();
  } finally {
    process.seteuid!(0);
    process.setegid!(ownGid);
    process.setgroups!(ownGids);
  }
}
