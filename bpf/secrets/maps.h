/* SPDX-License-Identifier: GPL-2.0 */
/* The secret guard's maps. None of them holds a watched value. */
#pragma once

#include "core/maps.h"
#include "shared/secrets.h"

/* Written by the daemon. A session is watched while it has a filter. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, __u32);
	__type(value, struct value_filter);
	__uint(max_entries, SESSION_SLOTS);
} value_filters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, struct value_key);
	__type(value, struct watched_value);
	__uint(max_entries, 262144);
} watched_values SEC(".maps");

MAP(content_rules, ARRAY, __u32, struct content_rules, GENERATION_SLOTS);
MAP(file_marks, LRU_HASH, struct alias_key, struct file_mark, 32768);

/* The values that have reached an agent, each with its `enum fate`. */
MAP(exposed, LRU_HASH, struct value_key, __u32, 8192);
/*
 * By serial: how many values have held the agent's link, and how many of those the daemon has let go. Both
 * outlast the session, since its sockets can.
 */
MAP(link_holds, LRU_HASH, __u32, __u32, 4 * SESSION_SLOTS);
MAP(link_releases, LRU_HASH, __u32, __u32, 4 * SESSION_SLOTS);
/* The processes that are stopped until the daemon has read a file, each with its session's serial. */
MAP(awaiting_daemon, LRU_HASH, __u32, __u32, 1024);

static __always_inline bool is_link_held(__u32 serial)
{
	__u32 *holds = entry(&link_holds, serial), *releases = holds ? entry(&link_releases, serial) : NULL;

	return holds && *holds != (releases ? *releases : 0);
}
