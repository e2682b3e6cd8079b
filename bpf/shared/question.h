/* SPDX-License-Identifier: GPL-2.0 OR Apache-2.0 */
/* What the gate asks the decision code, as the context of the `answer` program (BPF_PROG_RUN). */
#pragma once

#include <linux/types.h>

enum question_kind {
	/* Answers ANSWER_STRANGER or ANSWER_ALLOW, and judges nothing. */
	ASK_MEMBER,
	/* Open `subject` with the open(2) flags in `value`. */
	ASK_OPEN,
	/* The `enum action` in `value` on `subject`: WRITE (truncate, mknod), MKDIR, DELETE, CHMOD, CHOWN. */
	ASK_CHANGE,
	/* From `subject` to `target`; `value` holds renameat2's flags. */
	ASK_RENAME,
	/* A new name `target` for `subject`. */
	ASK_LINK,
	/* Run `subject`, invoked as the path in `target.name`, with `args`. */
	ASK_EXEC,
	/* Connect or send to the unix socket `subject`; an abstract one has fd -1 and the name "@name". */
	ASK_CONNECT,
	/* Trace the task whose host id is `value`, or reach into its memory or descriptors. */
	ASK_TRACE,
	/* Make a mount. `value` is 1 for an overlay, 0 for a bind or a move. */
	ASK_MOUNT,
	/* Make a socket that sends whole frames (AF_PACKET, AF_XDP). */
	ASK_PACKET_SOCKET,
	/* The path could not be examined within the limits. Always refused and reported, save in a dry run.
	 */
	ASK_OVERSIZE,
	/* Make the symbolic link `subject`. */
	ASK_SYMLINK,
	/* Fills `site.sp` with the thread's stack pointer. */
	ASK_STACK,
	/* Allowed if the thread's interrupted call at `site` is to be made again. Fills `args` with
	 * what the result's register must hold for that. */
	ASK_RESTART,
	/* Send the signal `value` to the process whose folder in /proc is `subject`; with fd -1, to all. */
	ASK_SIGNAL,
	/* What is to become of the call that has been held since `held_ns`. If allowed, it is judged again.
	 */
	ASK_HELD,
	/*
	 * Compares the thread's root with `target`, and its directory descriptor `value`, which may be
	 * AT_FDCWD, with `subject`. Fills `value` with a mask of `enum likeness`.
	 */
	ASK_START,
};

/* Where a thread's lookups start. Each holds only together with those before it. */
enum likeness {
	SAME_ROOT = 1,
	/* The descriptor is a directory on the root's own mount. */
	ON_ROOT_MOUNT = 2,
	SAME_DIRECTORY = 4,
};

enum answer {
	ANSWER_ALLOW,
	ANSWER_REFUSE,
	ANSWER_STRANGER,
	/* Refused, but a person is being asked, so the call may be held. Fills `held_ns`. */
	ANSWER_HOLD,
};

/* Descriptors and pointers are the gate's own. O_PATH descriptors will do. */
struct place {
	/* The file itself if it exists, with `name` 0. Otherwise its directory, and `name` its last
	 * component. */
	__s32 fd;
	/* ASK_OPEN: the file exists, but this very open may have made it. */
	__u32 fresh;
	__u64 name;
};

struct question {
	__u32 kind;
	/* The thread that waits for the answer, by its host id. */
	__u32 tid;
	__u32 value;
	/* The length of `args`, which may be cut anywhere past 128 KiB. */
	__u32 args_size;
	/* Every argument from argv[0] on, each ended by a zero byte. */
	__u64 args;
	struct place subject;
	union {
		struct place target;
		__u64 held_ns;
		struct {
			__u64 sp, ip;
		} site;
	};
};
