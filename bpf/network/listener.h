/* SPDX-License-Identifier: GPL-2.0 */
/* Whose unix socket a session is connecting to, going by the process that listens on it. */
#pragma once

#include "files/provenance.h"

/*
 * Nothing can tell a detected agent to keep away from its shared service. So it may use one that the same
 * agent runs in another session, which then takes on its workspace.
 */
static __always_inline bool may_share(const struct member *client, const struct member *listener)
{
	return client->agent && client->agent == listener->agent && !(client->flags & MEMBER_LAUNCHED) &&
	       !((client->flags | listener->flags) & MEMBER_CHILD);
}

/*
 * Corrects FACT_PREEXISTING, which the socket's name alone can get wrong. `process` is the `struct pid` of
 * whoever called `listen`. If that process has gone and left its socket to another, the name stands.
 */
STEP learn_listener(__u32 id, __u64 process)
{
	NEED_SCRATCH;
	struct pid *pid = (struct pid *)process;
	struct member *listener;

	if (!pid || !READ(pid, tasks[PIDTYPE_TGID].first))
		return DONE;
	listener = entry(&members, number_at(pid, 0));
	s->op.facts &= ~FACT_PREEXISTING;
	if (listener && listener->serial == s->op.member.serial)
		return DONE;
	if (listener && may_share(&s->op.member, listener)) {
		s->op.flags |= FLAG_SHARES;
		s->op.value = listener->serial;
	} else {
		s->op.facts |= FACT_PREEXISTING;
	}
	return DONE;
}
