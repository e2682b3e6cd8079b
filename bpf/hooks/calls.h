/* SPDX-License-Identifier: GPL-2.0 */
/* fallback: the system calls that are judged on their way out, for 64-bit and 32-bit callers. */
#pragma once

#include "shared/syscalls.h"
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

_Static_assert(sizeof(struct call) == sizeof(__u64), "on_return copies a row as one word");

/* Where a letter stands among the call's first five arguments, or 0. */
#define AT(name, letter, index) (index + 1) * ((ARGUMENTS(name) "-----")[index] == letter)
#define POSITION(name, c) (AT(name, c, 0) + AT(name, c, 1) + AT(name, c, 2) + AT(name, c, 3) + AT(name, c, 4))
#define ROW(call, ...)                                                                                       \
	{                                                                                                    \
		.fd = POSITION(call, 'd'), .name = POSITION(call, 'p') + POSITION(call, 'v'),                \
		.target_fd = POSITION(call, 'D'), .target_name = POSITION(call, 'P'),                        \
		.flags = POSITION(call, 'f'), .kind = __VA_ARGS__                                            \
	}

/* The calls that an ABI lacks overwrite one another in a spare slot, which is never read. */
#define SLOT(number) ((number) == ABSENT ? CALL_SLOTS : (number))
/* Takes a name from shared/syscalls.h, a kind, and for some kinds an action. */
#define CALL(name, ...)                                                                                      \
	[0][SLOT(NR_64(name))] = ROW(name, __VA_ARGS__), [1][SLOT(NR_32(name))] = ROW(name, __VA_ARGS__)

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Winitializer-overrides"

static const volatile struct call calls[2][CALL_SLOTS + 1] = {
	CALL(open, CALL_OPEN),
	CALL(creat, CALL_OPEN),
	CALL(openat, CALL_OPEN),
	CALL(open_by_handle_at, CALL_OPEN),
	CALL(openat2, CALL_OPEN_HOW),
	CALL(write, CALL_WRITE),
	CALL(pwrite64, CALL_WRITE),
	CALL(writev, CALL_WRITE),
	CALL(pwritev, CALL_WRITE),
	CALL(pwritev2, CALL_WRITE),
	CALL(sendfile, CALL_WRITE),
	CALL(sendfile64, CALL_WRITE),
	CALL(splice, CALL_WRITE),
	CALL(copy_file_range, CALL_WRITE),
	CALL(ftruncate, CALL_WRITE),
	CALL(ftruncate64, CALL_WRITE),
	CALL(fallocate, CALL_WRITE),
	CALL(ioctl, CALL_CLONE_FILE),
	CALL(mmap, CALL_MMAP),
	CALL(kill, CALL_OBSERVED, ACTION_KILL),
	CALL(setuid, CALL_OBSERVED, ACTION_SETUID),
	CALL(setreuid, CALL_OBSERVED, ACTION_SETUID),
	CALL(setresuid, CALL_OBSERVED, ACTION_SETUID),
	CALL(ptrace, CALL_TRACE, ACTION_PTRACE),
	CALL(connect, CALL_CONNECT),
	CALL(truncate, CALL_CHANGE, ACTION_WRITE),
	CALL(truncate64, CALL_CHANGE, ACTION_WRITE),
	CALL(unlink, CALL_CHANGE, ACTION_DELETE),
	CALL(rmdir, CALL_CHANGE, ACTION_DELETE),
	CALL(unlinkat, CALL_CHANGE, ACTION_DELETE),
	CALL(chmod, CALL_CHANGE, ACTION_CHMOD),
	CALL(fchmod, CALL_CHANGE, ACTION_CHMOD),
	CALL(fchmodat, CALL_CHANGE, ACTION_CHMOD),
	CALL(fchmodat2, CALL_CHANGE, ACTION_CHMOD),
	CALL(chown, CALL_CHANGE, ACTION_CHOWN),
	CALL(lchown, CALL_CHANGE, ACTION_CHOWN),
	CALL(fchown, CALL_CHANGE, ACTION_CHOWN),
	CALL(fchownat, CALL_CHANGE, ACTION_CHOWN),
	CALL(chown16, CALL_CHANGE, ACTION_CHOWN),
	CALL(lchown16, CALL_CHANGE, ACTION_CHOWN),
	CALL(fchown16, CALL_CHANGE, ACTION_CHOWN),
	CALL(mkdir, CALL_CREATE, ACTION_MKDIR),
	CALL(mkdirat, CALL_CREATE, ACTION_MKDIR),
	CALL(mknod, CALL_CREATE, ACTION_WRITE),
	CALL(mknodat, CALL_CREATE, ACTION_WRITE),
	CALL(symlink, CALL_SYMLINK),
	CALL(symlinkat, CALL_SYMLINK),
	CALL(rename, CALL_RENAME),
	CALL(renameat, CALL_RENAME),
	CALL(renameat2, CALL_RENAME),
	CALL(link, CALL_LINK),
	CALL(linkat, CALL_LINK),
};

#pragma clang diagnostic pop
