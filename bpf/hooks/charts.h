/* SPDX-License-Identifier: GPL-2.0 */
/* Both backends: the steps that a session's actor takes, for timers and for what is said. */
#pragma once

#include "decision/chart.h"

/* Returns whether the session was still at `from`. */
SEC("syscall")
int move_chart(struct chart_move *ctx)
{
	struct session *session = entry(&sessions, ctx->slot);
	__u32 place;

	if (!session || session->serial != ctx->serial)
		return false;
	place = take_place(ctx->slot, ctx->chart);
	if (place == CHART_PLACES || !move_position(session, place, ctx->from, ctx->to))
		return false;
	if (!ctx->to)
		session->chart[MASKED(place, CHART_PLACES - 1)] = 0;
	return true;
}
