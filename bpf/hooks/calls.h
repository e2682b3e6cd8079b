/* SPDX-License-Identifier: GPL-2.0 */
/* fallback: the system calls that are judged on their way out, for both x86 ABIs. */
#pragma once

#include "shared/tables.h"

#define CALL_SLOTS 456

enum call_kind {
	CALL_NONE,
	CALL_OPEN,
	/* The flags are the first field of a struct. */
	CALL_OPEN_HOW,
	CALL_WRITE,
	CALL_CLONE_FILE,
	CALL_MMAP,
	CALL_OBSERVED,
	CALL_TRACE,
	/* The gate judges the rest beforehand, in a session that has one. */
	CALL_CONNECT,
	CALL_CHANGE,
	CALL_CREATE,
	CALL_SYMLINK,
	CALL_RENAME,
	CALL_LINK,
};

/* Which argument holds what, counting from 1. With no `fd`, a name is relative to the working directory. */
struct call {
	__u8 kind;
	__u8 action;
	__u8 fd;
	__u8 name;
	__u8 target_fd;
	__u8 target_name;
	__u8 flags;
	__u8 unused;
};

#define CALL(x64, i386, ...) [0][x64] = {__VA_ARGS__}, [1][i386] = {__VA_ARGS__}
#define CALL32(i386, ...) [1][i386] = {__VA_ARGS__}

static const volatile struct call calls[2][CALL_SLOTS] = {
	CALL(2, 5, CALL_OPEN, .flags = 2),				 /* open */
	CALL(85, 8, CALL_OPEN),						 /* creat */
	CALL(257, 295, CALL_OPEN, .flags = 3),				 /* openat */
	CALL(304, 342, CALL_OPEN, .flags = 3),				 /* open_by_handle_at */
	CALL(437, 437, CALL_OPEN_HOW, .flags = 3),			 /* openat2 */
	CALL(1, 4, CALL_WRITE, .fd = 1),				 /* write */
	CALL(18, 181, CALL_WRITE, .fd = 1),				 /* pwrite64 */
	CALL(20, 146, CALL_WRITE, .fd = 1),				 /* writev */
	CALL(296, 334, CALL_WRITE, .fd = 1),				 /* pwritev */
	CALL(328, 379, CALL_WRITE, .fd = 1),				 /* pwritev2 */
	CALL(40, 187, CALL_WRITE, .fd = 1),				 /* sendfile */
	CALL32(239, CALL_WRITE, .fd = 1),				 /* sendfile64 */
	CALL(275, 313, CALL_WRITE, .fd = 3),				 /* splice */
	CALL(326, 377, CALL_WRITE, .fd = 3),				 /* copy_file_range */
	CALL(16, 54, CALL_CLONE_FILE, .fd = 1, .flags = 2),		 /* ioctl */
	CALL(9, 192, CALL_MMAP, .fd = 5, .flags = 3),			 /* mmap */
	CALL(62, 37, CALL_OBSERVED, ACTION_KILL, .name = 1, .flags = 2), /* kill */
	CALL(105, 213, CALL_OBSERVED, ACTION_SETUID, .name = 1),	 /* setuid */
	CALL(113, 203, CALL_OBSERVED, ACTION_SETUID, .name = 2),	 /* setreuid */
	CALL(117, 208, CALL_OBSERVED, ACTION_SETUID, .name = 2),	 /* setresuid */
	CALL(101, 26, CALL_TRACE, ACTION_PTRACE, .name = 2, .flags = 1), /* ptrace */
	CALL(42, 362, CALL_CONNECT, .fd = 1),				 /* connect */
	CALL(76, 92, CALL_CHANGE, ACTION_WRITE, .name = 1),		 /* truncate */
	CALL32(193, CALL_CHANGE, ACTION_WRITE, .name = 1),		 /* truncate64 */
	CALL(87, 10, CALL_CHANGE, ACTION_DELETE, .name = 1),		 /* unlink */
	CALL(84, 40, CALL_CHANGE, ACTION_DELETE, .name = 1),		 /* rmdir */
	CALL(263, 301, CALL_CHANGE, ACTION_DELETE, 1, 2),		 /* unlinkat */
	CALL(90, 15, CALL_CHANGE, ACTION_CHMOD, .name = 1),		 /* chmod */
	CALL(91, 94, CALL_CHANGE, ACTION_CHMOD, 1),			 /* fchmod */
	CALL(268, 306, CALL_CHANGE, ACTION_CHMOD, 1, 2),		 /* fchmodat */
	CALL(452, 452, CALL_CHANGE, ACTION_CHMOD, 1, 2),		 /* fchmodat2 */
	CALL(92, 212, CALL_CHANGE, ACTION_CHOWN, .name = 1),		 /* chown */
	CALL(94, 198, CALL_CHANGE, ACTION_CHOWN, .name = 1),		 /* lchown */
	CALL(93, 207, CALL_CHANGE, ACTION_CHOWN, 1),			 /* fchown */
	CALL(260, 298, CALL_CHANGE, ACTION_CHOWN, 1, 2),		 /* fchownat */
	CALL32(182, CALL_CHANGE, ACTION_CHOWN, .name = 1),		 /* chown16 */
	CALL32(16, CALL_CHANGE, ACTION_CHOWN, .name = 1),		 /* lchown16 */
	CALL32(95, CALL_CHANGE, ACTION_CHOWN, 1),			 /* fchown16 */
	CALL(83, 39, CALL_CREATE, ACTION_MKDIR, .name = 1),		 /* mkdir */
	CALL(258, 296, CALL_CREATE, ACTION_MKDIR, 1, 2),		 /* mkdirat */
	CALL(133, 14, CALL_CREATE, ACTION_WRITE, .name = 1),		 /* mknod */
	CALL(259, 297, CALL_CREATE, ACTION_WRITE, 1, 2),		 /* mknodat */
	CALL(88, 83, CALL_SYMLINK, .name = 2),				 /* symlink */
	CALL(266, 304, CALL_SYMLINK, .fd = 2, .name = 3),		 /* symlinkat */
	CALL(82, 38, CALL_RENAME, .name = 1, .target_name = 2),		 /* rename */
	CALL(264, 302, CALL_RENAME, 0, 1, 2, 3, 4),			 /* renameat */
	CALL(316, 353, CALL_RENAME, 0, 1, 2, 3, 4, 5),			 /* renameat2 */
	CALL(86, 9, CALL_LINK, .name = 1, .target_name = 2),		 /* link */
	CALL(265, 303, CALL_LINK, 0, 1, 2, 3, 4),			 /* linkat */
};
