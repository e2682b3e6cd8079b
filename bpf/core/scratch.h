/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The working memory of one decision.
 *
 * The verifier checks a global function once, however often it is called, but lets it take only numbers. So
 * each function takes the scratch slot's `id` and keeps its state there, and each long loop is a short one
 * around a global step. Calls nest at most eight deep.
 */
#pragma once

#include "core/kernel.h"
#include "shared/state.h"

enum scratch_limit {
	SCRATCH_SLOTS = 256,
	PATH_LIMIT = 4096,
	AREA_SIZE = PATH_LIMIT + 256,
	LIST_LIMIT = 8191,
	TEXT_SIZE = 32768,
};

/* The first three areas of `text` hold paths, which are built backwards from PATH_LIMIT. */
enum side {
	SUBJECT,
	TARGET,
	ACTOR,
	SIDES
};

enum area {
	AREA_CHUNK = SIDES * AREA_SIZE,
	AREA_SMALL = AREA_CHUNK + AREA_SIZE,
	AREA_LIST = AREA_SMALL + 512,
};

enum stage {
	/* The operation can be refused, and is judged only here. */
	STAGE_BEFORE,
	/* It can be refused. If it is allowed, a later hook judges it again and reports it. */
	STAGE_PREVIEW,
	STAGE_AFTER,
	/* It is reported, and only a Kill rule acts on it. */
	STAGE_OBSERVE,
};

/* What a hook must do. */
enum result {
	RESULT_REFUSE = 1,
	RESULT_KILL = 2
};

enum progress {
	MORE,
	DONE
};

/* A file that an operation names. */
struct object {
	struct location location;
	/* A user pointer to a name, taken as written and relative to `location`; or 0. */
	__u64 name;
	__u64 inode;
	struct file_key key;
	__u32 mode;
	bool exists;
	/* On none of the mounted file systems: a memfd, pipe or socket. */
	bool internal;
	/* Its path in `text`, and where the base name begins. */
	__u32 at;
	__u32 base;
	__u32 end;
};

struct verdict {
	__u32 effect;
	__u32 rule;
	__u32 shadow;
	__u32 guard;
	__u32 facts;
	__u32 action;
	__u32 quiet;
};

struct path_cursor {
	struct location here;
	__u64 mount_root;
	__u32 at;
	__u32 floor;
	__u32 base;
	/* Components still to drop for the `..` seen so far. */
	__u32 skip;
	/* The unread part of a name as written, and the end of its current component. */
	__u32 name_at;
	__u32 name_end;
	bool foreign;
	bool too_long;
};

struct arguments {
	/* A user pointer to an array of `width`-byte pointers; or 0, and the strings run from `next` to
	 * `limit`. */
	__u64 vector;
	__u64 next;
	__u64 limit;
	__u32 width;
	__u32 index;
	__u32 total;
	__u32 option_start[2];
	__u32 option_state[2];
	/* How far the argument has come through the patterns for its place. */
	__u32 placed_state;
	bool inside;
	bool past_subcommand;
	bool is_value;
	bool is_subcommand;
	bool too_long;
	bool unreadable;
};

/* What an exec shows about the new program. The first three fields are bit masks. */
struct program {
	__u32 kinds;
	/* The agents that it looks like, and those that its file or its script confirms. */
	__u32 resembles;
	__u32 proves;
	bool plain;
	/* The project that it starts in, and the length of that project's workspace. */
	__u8 project;
	__u16 deepest;
	__u64 operand;
	__u64 operand_at;
};

struct reach {
	struct set covers[2];
	struct set below[2];
	/* Digests of the states that the floating and the anchored walks ended in. */
	__u64 ends[2][2];
};

struct destination {
	__u8 address[16];
	__u32 port;
};

struct dns_cursor {
	__u32 start;
	__u32 end;
	__u32 at;
	/* Where the name being read goes on, and where its record does after a compression pointer. */
	__u32 label;
	__u32 resume;
	__u32 remaining;
	__u32 length;
	__u32 names;
	__u32 ttl;
	bool trusted;
	bool broken;
};

/* For grants and rates. */
struct authority {
	__u64 sip[4];
	__u64 fingerprint;
	/* The id of the rule whose grant let the operation, or its socket's connection, go ahead. */
	__u64 granted;
	__u32 absorbed;
	/* The scratch slot's `rated` is not empty. */
	bool rated;
	bool moves;
	/* This open has made its file. */
	bool created;
	/* The exec of a `#!` interpreter, seen with its script's arguments. */
	bool interpreter;
};

/* Why rules are being tried: to decide an operation; to learn whether any rule protects a name (see
 * files/move.h); or to learn that while leaving out Ask rules. */
enum purpose {
	PURPOSE_DECIDE,
	PURPOSE_REACH,
	PURPOSE_FIRM_REACH
};

struct scratch {
	char text[TEXT_SIZE];
	struct event event;
	char payload[2 * (LIST_LIMIT + 1) + LIST_LIMIT + 1];

	__u32 busy;
	__u32 generation_slot;
	struct host_names names;
	struct stored_path stored;
	struct set armed;
	struct set matched;
	struct set candidates;
	struct set pending;
	/* The charts' events that the operation has matched, under any of its names. */
	struct set fired;
	/* The rules with a rate that it has matched. */
	struct set rated;
	struct set plane[PLANE_COUNT];
	struct reach reach;
	/* Where each part has got to in the current argument, as any argument and as the subcommand. */
	__u16 argument_state[2][PART_LIMIT];

	/* Zeroed for each decision. */
	struct {
		__u64 task;
		__u64 now_ns;
		__u64 mounts;
		__u64 seed;
		/* The moment at which host names must have been current. */
		__u64 as_of_ns;
		struct member member;
		__u32 pid;
		__u32 stage;
		__u32 facts;
		__u32 signals;
		__u32 result;
		__u32 value;
		/* For an open: see `enum content`. */
		__u32 number;
		__u32 form;
		__u32 flags;
		__u32 tainted;
		__u32 outcome;
		__u32 purpose;
		__u32 list_size;
		/* A bit for each plane that holds marks. */
		__u32 touched;
		/* A bit for each family of walks, floating and anchored, whose `below` marks apply. */
		__u32 below;
		__u64 ends[2];
		struct {
			__u32 state;
			__u32 at;
			__u32 end;
			__u32 passed;
		} walk;
		/* The component being turned, from `low` to before `high`; and the search for the next one's
		 * end. */
		struct {
			__u32 low;
			__u32 high;
			__u32 begin;
			__u32 at;
			__u32 end;
		} mirror;
		struct {
			__u64 value;
			__u32 at;
			__u32 end;
		} hash;
		struct {
			__u64 mount;
			__u64 top;
			bool climbing;
		} tree;
		/* The text being matched cannot be trusted, so it satisfies no Allow and no exception. */
		bool distrust;
		bool actor_known;
		bool spare_taint;
		bool directory;
		/* The guard that was tripped refuses without an event. */
		bool hushed;
		struct verdict found;
		struct verdict verdict;
		struct object object[SIDES];
		struct path_cursor cursor;
		struct arguments args;
		struct program program;
		struct destination destination;
		struct dns_cursor dns;
		struct step step;
		struct authority authority;
	} op;
};

/* Global, so that the verifier checks it once. */
#define STEP __noinline int

/* Bounds a value for the verifier. The barrier keeps clang from optimising the mask away. */
#define MASKED(value, mask)                                                                                  \
	({                                                                                                   \
		_Static_assert(!((mask) & ((mask) + 1)), "the limit is no power of two: use INDEX");         \
		__u64 masked = (value);                                                                      \
		asm volatile("" : "+r"(masked));                                                             \
		masked &(mask);                                                                              \
	})

/* Like MASKED, for a limit that is no power of two. An index out of range becomes 0. */
#define INDEX(value, limit)                                                                                  \
	({                                                                                                   \
		__u64 bounded = (value);                                                                     \
		asm volatile("if %0 < %1 goto +1; %0 = 0" : "+r"(bounded) : "i"(limit));                     \
		bounded;                                                                                     \
	})

/* Calls a step until it is DONE. The result is MORE if it never was. */
#define REPEAT(times, call)                                                                                  \
	({                                                                                                   \
		int progress = MORE;                                                                         \
		_Pragma("nounroll") for (int turn = 0; turn < (times); turn++)                               \
		{                                                                                            \
			if (call) {                                                                          \
				progress = DONE;                                                             \
				break;                                                                       \
			}                                                                                    \
		}                                                                                            \
		progress;                                                                                    \
	})

/* Five characters, as they stand in memory. */
#define FIVE(a, b, c, d, e) ((a) | (b) << 8 | (c) << 16 | (__u64)(d) << 24 | (__u64)(e) << 32)

#define EACH_WORD(i) _Pragma("unroll") for (int i = 0; i < SET_WORDS; i++)

static __always_inline char *text_at(struct scratch *s, __u32 at)
{
	return &s->text[MASKED(at, TEXT_SIZE - 1)];
}

static __always_inline __u8 byte_at(struct scratch *s, __u32 at)
{
	return *text_at(s, at);
}

static __always_inline struct object *object_of(struct scratch *s, __u32 side)
{
	return &s->op.object[INDEX(side, SIDES)];
}

static __always_inline void copy_text(struct scratch *s, __u32 to, const void *from, __u32 size)
{
	bpf_probe_read_kernel(text_at(s, to), MASKED(size, LIST_LIMIT), from);
}

/* Adds to the event's list. What does not fit is left out. */
static __always_inline void list_add(struct scratch *s, const void *from, __u32 size)
{
	__u32 room = LIST_LIMIT - s->op.list_size;

	if (size > room)
		size = room;
	copy_text(s, AREA_LIST + s->op.list_size, from, size);
	s->op.list_size += size;
}
