/* SPDX-License-Identifier: GPL-2.0 */
/* Every map. All are preallocated, since the programs run where allocation could fail. */
#pragma once

#include "core/pids.h"
#include "core/scratch.h"

#define MAP(name, kind, key_type, value_type, entries)                                                       \
	struct {                                                                                             \
		__uint(type, BPF_MAP_TYPE_##kind);                                                           \
		__type(key, key_type);                                                                       \
		__type(value, value_type);                                                                   \
		__uint(max_entries, entries);                                                                \
	} name SEC(".maps")

#define RING(name, size)                                                                                     \
	struct {                                                                                             \
		__uint(type, BPF_MAP_TYPE_RINGBUF);                                                          \
		__uint(max_entries, size);                                                                   \
	} name SEC(".maps")

struct anchor_key {
	__u64 mounts;
	/* A mount's root dentry, or its superblock. */
	__u64 object;
};

/* A file alone; a directory and the hash of a name in it; or the hash of a whole path alone. */
struct created_key {
	struct file_key file;
	__u64 name;
	__u64 serial;
};

/* Written by the daemon. */
MAP(settings, ARRAY, __u32, struct settings, 1);
MAP(policies, ARRAY, __u32, struct policy, GENERATION_SLOTS);
/* The rules that apply to `listen`. `struct policy` is pinned, and has no room for them. */
MAP(listening, ARRAY, __u32, struct set, GENERATION_SLOTS);
MAP(controls, ARRAY, __u32, struct control, SESSION_SLOTS);
/* By slot: the serial of the session, while it is in quarantine. */
MAP(quarantined, ARRAY, __u32, __u32, SESSION_SLOTS);
/* Each user's home. */
MAP(accounts, HASH, __u32, struct root, 4096);
/* The name by which a rule knows a file that has other hard links. */
MAP(aliases, HASH, struct alias_key, struct stored_path, 4096);
/* The hosts file, and the host's name servers. */
MAP(static_hosts, HASH, struct host_key, struct host_names, 1024);
MAP(resolvers, HASH, struct host_key, __u8, 64);
/* The same, for the sessions that have their own. Each of those also has the resolver `::`. */
MAP(own_hosts, HASH, struct host_key, struct host_names, 2048);
MAP(own_resolvers, HASH, struct host_key, __u8, 16 * SESSION_SLOTS);
/* The daemon and the gate. The kernel drops an entry when its process exits. */
MAP(guarded, HASH, __u32, __u8, 64);
MAP(grants, HASH, struct grant_key, struct grant, GRANT_SLOTS);
MAP(grant_secret, ARRAY, __u32, struct secret, 1);
MAP(adoption, ARRAY, __u32, struct adoption, 1);
/* How many events the daemons have logged. */
MAP(receipts, ARRAY, __u32, __u64, 1);

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, __u32);
	__uint(max_entries, GENERATION_SLOTS);
	__array(
		values, struct {
			__uint(type, BPF_MAP_TYPE_ARRAY);
			__uint(map_flags, BPF_F_INNER_MAP);
			__uint(key_size, sizeof(__u32));
			__uint(value_size, sizeof(union row));
			__uint(max_entries, 1);
		});
} rows SEC(".maps");

/* Written by the kernel. */
MAP(scratches, ARRAY, __u32, struct scratch, SCRATCH_SLOTS);
MAP(counters, ARRAY, __u32, struct counters, 1);
MAP(sessions, ARRAY, __u32, struct session, SESSION_SLOTS + 1);
MAP(birthplaces, ARRAY, __u32, struct birthplace, SESSION_SLOTS);
/* The room past the limit is for children that the fallback can kill only once they run. */
MAP(members, HASH, __u32, struct member, PROCESSES_IN_ALL + 8192);
/* Members' tasks, by thread id: how the gate's questions find their asker. */
MAP(threads, HASH, __u32, __u64, 2 * PROCESSES_IN_ALL);
MAP(files, LRU_HASH, struct file_key, struct file_note, 131072);
MAP(created, LRU_HASH, struct created_key, __u8, 131072);
/* Persistence files that a session wrote, by the hash of their path. */
MAP(planted, LRU_HASH, __u64, struct member, 4096);
MAP(scripts, LRU_HASH, __u64, struct stored_path, 2048);
MAP(anchors, LRU_HASH, struct anchor_key, __u64, 16384);
MAP(hosts, LRU_HASH, struct host_key, struct host_names, 4096);
MAP(tickets, LRU_HASH, struct charge_key, struct charge, 16384);
MAP(windows, LRU_HASH, struct window_key, __u64, 16384);
/* Each session's lost events. The key is twice its serial, plus 1 for the urgent ones. */
MAP(lost, LRU_HASH, __u64, __u64, 4 * SESSION_SLOTS);

/* Verdicts and state changes; and everything else. */
RING(urgent, 4 << 20);
RING(bulk, 32 << 20);

static __always_inline void *entry(void *map, __u32 key)
{
	return bpf_map_lookup_elem(map, &key);
}

/* Read by the daemon, which shows it in its status. */
__u64 failed_updates SEC(".data.failures");

/* Every program updates maps through this. An entry that BPF_NOEXIST finds in place is no failure. */
static __always_inline int update_map(void *map, const void *key, const void *value, __u64 flags)
{
	int error = bpf_map_update_elem(map, key, value, flags);

	if (error && error != -EEXIST)
		__sync_fetch_and_add(&failed_updates, 1);
	return error;
}

#pragma GCC poison bpf_map_update_elem

/* Declares `name` as an entry of an array. It cannot be missing, but the verifier wants the test. */
#define NEED(type, name, map, key)                                                                           \
	struct type *name = entry(&map, key);                                                                \
	if (!name)                                                                                           \
	return DONE

#define NEED_SCRATCH NEED(scratch, s, scratches, id)
#define NEED_POLICY NEED(policy, policy, policies, s->generation_slot)
#define NEED_SESSION NEED(session, session, sessions, s->op.member.slot)
#define NEED_SETTINGS NEED(settings, config, settings, 0)
#define NEED_COUNTERS NEED(counters, count, counters, 0)

static __always_inline struct member *current_member(void)
{
	return entry(&members, current_pid());
}

/* What the session's actor has written, or NULL. */
static __always_inline struct control *control_of(const struct member *member)
{
	struct control *control = entry(&controls, member->slot);

	return control && control->serial == member->serial ? control : NULL;
}
