export interface User {
  uid: number;
  /** The primary group comes first. */
  gids: number[];
}

const NO_GROUP = 65534;

/**
 * Gives this process the user's rights to files, and no others. Its real and saved ids stay root's, so that the user's
 * processes, and with them the sessions, can neither signal nor trace it. Load every library before the call.
 */
export function actAs({ uid, gids }: User): void {
  if (process.geteuid?.() === uid) return;
  process.setgroups?.(gids);
  process.setegid?.(gids[0] ?? NO_GROUP);
  process.seteuid?.(uid);
}

/** For root's commands, which look into several users' stores in turn. Nothing else may run meanwhile. */
export async function actingAs<T>(user: User, work: () => T | Promise<T>): Promise<T> {
  if (process.geteuid?.() === user.uid) return work();
  const [gid, gids] = [process.getegid!(), process.getgroups!()];
  actAs(user);
  try {
    return await work();
  } finally {
    process.seteuid!(0);
    process.setegid!(gid);
    process.setgroups!(gids);
  }
}
