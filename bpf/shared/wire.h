/* SPDX-License-Identifier: GPL-2.0 */
/* What the rings carry. */
#pragma once

#include <linux/types.h>

enum event_type {
	EVENT_OPERATION,
	EVENT_START,
	EVENT_FORK,
	EVENT_ANSWER,
	EVENT_END,
	EVENT_STEP,
	/* A process has been stopped as MEMBER_COPY. */
	EVENT_COPY
};

/* Refusals that no rule asked for. */
enum guard {
	GUARD_NONE,
	GUARD_PATH_LIMIT,
	GUARD_PROCESS_LIMIT,
	GUARD_SESSION_LIMIT,
	GUARD_OVERLOAD,
	GUARD_SESSION_KILLED,
	GUARD_SELF_PROTECTION,
	GUARD_OTHER_PROCESS,
	GUARD_MOUNT,
	GUARD_PACKET_SOCKET,
};

enum outcome {
	OUTCOME_NONE,
	OUTCOME_REFUSED,
	OUTCOME_KILLED,
	OUTCOME_HAPPENED,
	OUTCOME_DRY_RUN
};

/* How to read an operation's resource. An address is 16 bytes, with its port in `value`. */
enum form {
	FORM_TEXT,
	FORM_UNIX,
	FORM_ADDRESS,
	FORM_NUMBER
};

enum event_flag {
	FLAG_ALSO_READS = 1,
	FLAG_RUNS_EXECUTABLE = 2,
	FLAG_RUNS_SCRIPT = 4,
	FLAG_ADOPTED = 8,
	/* A read that the session's `secrets` counts. */
	FLAG_SECRET = 16,
	/* The rest tell a replay what else the verdict rested on: see `Note` in src/model/events.ts. */
	FLAG_UNTRUSTED = 32,
	FLAG_UNTRUSTED_HOST = 64,
	FLAG_RESOLVER = 128,
	FLAG_TAINT_SPARED = 256,
	FLAG_RENAMES = 512,
	FLAG_SCRIPT = 1024,
	/* A connect to the same agent in another session, whose serial is in `value`. */
	FLAG_SHARES = 2048,
	/* A rename onto a name that was in use. */
	FLAG_REPLACES = 4096,
	/* A grant lifted the rule's Ask. The rule applies because its rate was passed. */
	FLAG_GRANTED = 8192,
	FLAG_OVER_RATE = 16384,
	/* The event cannot show all of the operation, so nobody can approve it. */
	FLAG_INEXACT = 32768,
};

/*
 * Three runs of bytes follow: the resource, the other name, and a list. The list holds arguments or host
 * names, each ended by a zero byte; or a start's `struct identity`; or a DNS answer; or a `struct step`.
 */
struct event {
	__u64 seq;
	__u64 time_ns;
	__u64 cgroup_id;
	__u32 slot;
	__u32 serial;
	__u32 pid;
	__u32 tid;
	__u32 ppid;
	__u32 local_pid;
	__u32 local_tid;
	__u32 local_ppid;
	__u32 uid;
	__u32 gid;
	__u32 cpu;
	__u32 pid_ns;
	__u32 mnt_ns;
	__u32 generation;
	__u32 value;
	__u32 number;
	__u16 rule;
	__u16 shadow;
	__u16 resource_size;
	__u16 other_size;
	__u16 list_size;
	__u16 flags;
	__u8 type;
	__u8 action;
	__u8 effect;
	__u8 guard;
	__u8 outcome;
	__u8 facts;
	__u8 form;
	__u8 tainted;
	char comm[16];
};

/* A chart's transition. The event also carries the action and resource of the operation that caused it. */
struct step {
	/* That operation's `seq`. */
	__u64 cause;
	/* A `union position`. */
	__u64 to;
	__u32 chart;
	__u32 rule;
};

/* What never changes in a session. */
struct identity {
	__u64 started_ms;
	__u64 cgroup_id;
	__u32 random[3];
	__u32 agent;
	__u32 root_pid;
	__u32 uid;
};
