/* SPDX-License-Identifier: GPL-2.0 */
/* A file is judged as it is opened. In quarantine, each write to one that is open is judged too. */
#pragma once

#include "files/file.h"

static __always_inline bool is_quarantined(const struct member *member)
{
	__u32 *serial = entry(&quarantined, member->slot);

	return serial && *(volatile __u32 *)serial == member->serial;
}

/* Whether a write to this file needs judging. Terminals and pipes never do, and sockets have their own hooks.
 */
static __always_inline bool is_watched_write(const struct member *member, struct file *file)
{
	return is_quarantined(member) && (READ(file, f_inode, i_mode) & S_IFMT) == S_IFREG;
}

STEP conclude_write(__u32 id)
{
	NEED_SCRATCH;

	/* A file that the quarantine exempts was judged when it was opened, so other rules do not judge it
	 * again. */
	if (refuses(s->op.verdict.effect) && !(s->op.verdict.facts & FACT_UPKEEP))
		conclude(id);
	return DONE;
}

static __always_inline void judge_write(__u32 id, struct scratch *s, struct file *file)
{
	s->op.object[SUBJECT].location = LOCATION(file, f_path);
	locate(id, SUBJECT);
	if (s->op.object[SUBJECT].internal)
		return;
	decide_file(id, ACTION_WRITE);
	conclude_write(id);
}
