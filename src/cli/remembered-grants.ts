/** The workspace grants that `agentknox run` keeps between runs, read and revoked with no daemon. */
import { summaryOf } from '../approvals/action';
import { openRemembered } from '../approvals/remembered';
import { claimsIn } from '../approvals/token';
import type { Grant } from '../model/approval';
import { orUndefined } from '../model/or-undefined';
import { userStore, visibleUsers } from '../model/user-store';

/** Uses are counted by each run, so here there are none. */
export function rememberedGrants(): { grant: Grant; revoke(): void }[] {
  return visibleUsers().flatMap((uid) => {
    const folder = openRemembered(userStore(uid).grants);
    return folder.ids().flatMap((id) => {
      const grant = orUndefined((): Grant => {
        const claims = claimsIn(folder.token(id));
        const state = Date.parse(claims.expires) > Date.now() ? 'active' : 'expired';
        return { ...claims, id, state, summary: summaryOf(claims.action, claims.uid), used: 0 };
      });
      return grant ? { grant, revoke: () => folder.remove(id) } : [];
    });
  });
}
