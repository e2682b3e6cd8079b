/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the maps hold. Pinned maps outlive the daemon, so a change here or in tables.h or wire.h needs a new
 * LAYOUT.
 */
#pragma once

#include "shared/tables.h"
#include "shared/wire.h"

enum state_limit {
	LAYOUT = 1,
	/* Staging waits for running programs, so the slot that it overwrites has no reader left. */
	GENERATION_SLOTS = 3,
	SESSION_SLOTS = 1024,
	/* Stands in for a session that has ended or could not begin. */
	SPARE_SLOT = SESSION_SLOTS,
	PROCESSES_IN_ALL = 131072,
	ROOT_SLOTS = 64,
	ROOT_AS_SIZE = 112,
	ENDPOINT_SLOTS = 8,
	HOST_SLOTS = 6,
	HOST_NAME_SIZE = 256,
	STORED_PATH_SIZE = 1020,
	/* Room for the charts of two generations. */
	CHART_PLACES = 2 * CHART_SLOTS,
	COMMAND_SLOTS = 8,
	GRANT_SLOTS = 16384,
	/* The project of a command that starts outside every workspace. */
	NO_PROJECT = 127,
};

/* Written by the daemon. */
struct settings {
	__u64 seed;
	__u64 file_taint_ns;
	/* Unix time of the boot. */
	__u64 boot_ms;
	/* A cgroup id, or 0 for the whole host. */
	__u64 scope;
	/* The daemon's root directory, where every path ends. */
	__u64 root_mount;
	__u64 root_dentry;
	__u32 generation[GENERATION_SLOTS];
	__u32 max_processes;
	__u32 max_sessions;
	/* The generation slot in force. One byte, so that a flip cannot be seen half done. */
	__u8 active;
	__u8 detect;
	__u8 dry_run;
	__u8 fallback;
};

/* Written by the kernel. */
struct counters {
	__u64 seq;
	__u64 lost_urgent;
	__u64 lost_bulk;
	__u32 serial;
	__u32 processes;
	__u32 planted;
	__u32 sessions;
};

enum root_kind {
	ROOT_HOME,
	ROOT_WORKSPACE,
	/* Added to a workspace's kind once for each number of its project. The session's own is 0. */
	ROOT_PROJECT
};

enum above {
	ABOVE_NOTHING,
	ABOVE_DIRECTORY,
	ABOVE_FILE
};

/* A directory that `~` or `${workspace}` stands for, known by the length and hash of its path. */
struct root {
	__u64 hash;
	__u16 length;
	__u8 kind;
	__u8 as_length;
	/* An `enum above`. If set, this is a directory above the root: renaming it moves the root too. */
	__u8 above;
	char as[ROOT_AS_SIZE];
};

/* Where a session is in one chart. It changes only by compare-and-swap, and 0 is the initial state. */
union position {
	__u64 word;
	struct {
		/* A flat state's id, and its index in the generation that wrote it. */
		__u64 state : 32;
		__u64 index : 8;
		__u64 count : 24;
	};
};

/* Written by the kernel. A free slot has serial 0. */
struct session {
	__u32 serial;
	__u32 processes;
	struct identity identity;
	/* FACT_SENSITIVE and FACT_USER_UNSEEN. */
	__u32 taint;
	__u32 killed;
	/* Reads that brought FACT_USER_UNSEEN, since the session was last clean. */
	__u64 secrets;
	/* The namespaces that the session began in. */
	__u64 mounts;
	__u64 network;
	__u64 anchored_ns;
	__u64 budget_ns;
	__u64 budget_used;
	/* When the session last left each marker. */
	__u64 marker[MARKER_SLOTS];
	/* In use until the actor writes its own. */
	struct root root[2];
	/* Each place holds a chart's id, or 0; and a `union position`. */
	__u32 chart[CHART_PLACES];
	__u64 position[CHART_PLACES];
	/* Changes with every step, so that open sockets are judged again. */
	__u32 steps;
};

/* A host name's hash; or, if that is 0, an address and port. */
struct endpoint {
	__u64 host;
	__u8 address[16];
	__u32 port;
};

/* Written by the session's actor. It counts only while `serial` is the session's. */
struct control {
	__u32 serial;
	/* Changes with every write, so that open sockets are judged again. */
	__u32 epoch;
	/* armed[n] counts only for generation armed_for[n], where n is that generation's lowest bit. */
	__u32 armed_for[2];
	struct set armed[2];
	__u8 killed;
	/* The gate sees the session's system calls before they run. */
	__u8 gated;
	__u8 has_roots;
	__u8 root_count;
	struct endpoint endpoint[ENDPOINT_SLOTS];
	struct root root[ROOT_SLOTS];
};

enum member_flag {
	MEMBER_CHILD = 1,
	/* Whatever it runs next is still the agent. */
	MEMBER_LAUNCHER = 2,
	/* Runs code that a session wrote. */
	MEMBER_DIRTY = 4,
	MEMBER_INTERPRETER = 8,
	/* Has yet to open the script or program that its operand names. */
	MEMBER_SEEKING = 16,
	MEMBER_LOADER = 32,
	/* No option comes before the operand, so the interpreter really runs it. */
	MEMBER_PLAIN = 64,
	/* A child that looks like an agent itself. */
	MEMBER_NESTED = 128,
	/* Its session was started by `agentknox run`. */
	MEMBER_LAUNCHED = 256,
	/* Stopped until the daemon has compared its executable, which a session wrote, with the agent's. */
	MEMBER_COPY = 512,
	/* Is to die before its next instruction: see processes/exit_status.h. */
	MEMBER_DOOMED = 1024,
	/* Is to stop until the daemon has read the file that it opened: see secrets/guard.h. */
	MEMBER_AWAITS_DAEMON = 2048,
	/* The agent's own program, run as its search tool: see secrets/streams.h. */
	MEMBER_SEARCHES = 4096,
	/* A child's project is the flags' multiple of this: see processes/projects.h. */
	MEMBER_PROJECT = 1 << 16,
};

struct location {
	__u64 mount;
	__u64 dentry;
};

/* One process. Every layout keeps the first three fields, so that any daemon can carry sessions over. */
struct member {
	__u32 slot;
	__u32 serial;
	__u32 agent;
	__u32 flags;
	__u64 exec_id;
	struct location executable;
	/* What the last exec named, before any `#!` line was read. */
	struct location requested;
	/* The hash of the first operand's base name, its user address, and the script's key in `scripts`. */
	__u64 operand;
	__u64 operand_at;
	__u64 script;
	/* The `command` of each rule on exits that one of the process's execs has matched. */
	__u32 ran[COMMAND_SLOTS];
};

struct file_key {
	__u64 inode;
	__u32 device;
	__u32 generation;
};

struct file_note {
	__u64 tainted_until_ns;
	__u32 taint;
	__u32 written;
	/* The serial of the session that gave it `taint`. */
	__u64 tainted_by;
};

struct alias_key {
	struct file_key file;
	__u64 serial;
};

struct stored_path {
	__u32 length;
	char text[STORED_PATH_SIZE];
};

/* Serial 0 holds the hosts file. IPv4 is kept in its mapped form. */
struct host_key {
	__u32 serial;
	__u8 address[16];
};

struct host_name {
	/* Until when the name can satisfy an Allow; and any other rule. */
	__u64 trusted_until_ns;
	__u64 known_until_ns;
	__u64 hash;
	__u32 length;
	char text[HOST_NAME_SIZE];
};

struct host_names {
	struct host_name name[HOST_SLOTS];
};

struct secret {
	__u64 word[2];
};

/* A rule's id, an operation's fingerprint and a session's serial. */
struct grant_key {
	__u64 rule;
	__u64 fingerprint;
	__u64 serial;
};

/* Written once by the daemon, from a token that it has verified. After that only the kernel changes `used`.
 */
struct grant {
	__u64 id;
	/* On the clock that goes on during a suspend. */
	__u64 expires_ns;
	__u64 uses;
	/* Racers that lose can take it past `uses`. */
	__u64 used;
	__u32 uid;
	/* It covers a write that reads too. */
	__u32 reads;
};

struct charge_key {
	__u64 account;
	__u32 serial;
	__u32 holder;
};

struct charge {
	__u64 fingerprint;
	__u64 issued_ns;
	__u64 look;
};

struct window_key {
	__u64 rule;
	__u64 serial;
};

/* The daemon's request to the `adopt` iterator, which fills in the last four fields. */
struct adoption {
	__u32 pid;
	__u32 agent;
	__u32 flags;
	__u32 taint;
	__u32 slot;
	__u32 serial;
	__u32 joined;
	__u32 guard;
};

/* The context of `describe`: how the kernel knows the file behind one of the caller's descriptors. */
struct description {
	struct file_key file;
	struct location location;
	__u32 fd;
};

/* The context of `move_chart`. A `to` of 0 gives up the chart's place. */
struct chart_move {
	__u32 slot;
	__u32 serial;
	__u64 from;
	__u64 to;
	__u32 chart;
};

/* The inode of the mount namespace that a session began in. It stays until the slot is used again. */
struct birthplace {
	__u32 serial;
	__u32 mounts;
};

struct session_key {
	__u32 slot;
	__u32 serial;
};

/* The context of the programs through which an actor changes its session. */
struct session_note {
	struct session_key key;
	__u32 value;
};
