/* SPDX-License-Identifier: GPL-2.0 OR Apache-2.0 */
/* What the kernel and the daemon give the reason writer (native/gate/reason_writer.c). */
#pragma once

#include <linux/types.h>

enum refusal_limit {
	/* Some 400 records, which the reason writer gets through in well under a second. */
	REFUSAL_RING_SIZE = 16384,
	/* Below PIPE_BUF, so that a write is whole or nothing. */
	REASON_SIZE = 1024,
};

struct reason_key {
	__u32 generation;
	/* A rule's number, or RULE_SLOTS plus a guard's. */
	__u16 rule;
	/*
	 * Bit 0: an approval is pending. The rest number a list of a file's keys, or are 0. The key of a
	 * rule's text has 0 here, and that of a list has only this field.
	 */
	__u16 asks;
};

/* Ended by a zero byte. */
struct reason_text {
	char text[REASON_SIZE];
};

enum stop {
	NOT_STOPPED,
	STOPPED_TO_TELL,
	/* Such a request has no reason: see processes/exit_status.h. */
	STOPPED_TO_EXIT
};

struct reason_request {
	struct reason_key reason;
	__u64 time_ns;
	/* Of the standard error that the kernel approved. */
	__u64 inode;
	__u32 pid;
	/* An `enum stop`. */
	__u32 stopped;
};
