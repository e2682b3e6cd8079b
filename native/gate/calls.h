/* The system calls that the filter stops, and how each is judged. */
#pragma once

#include <stddef.h>

#include "caller.h"
#include "shared/syscalls.h"

enum abi {
	ABI_64,
	ABI_32
};

struct call;

/* Returns 0 to let the call go on, or the errno that it fails with. */
typedef int judge_fn(struct caller *caller, const struct call *call);

struct call {
	int number[2];
	/* A letter for each argument: see shared/syscalls.h. */
	const char *shape;
	/* With none, the filter itself fails the call, with the errno in `value`. */
	judge_fn *judge;
	/* The flags of a call that takes none. */
	unsigned value;
	/* The call is stopped only if this holds. */
	struct {
		enum {
			ALWAYS,
			IF_SET,
			IF_CLEAR,
			IF_NOT_NULL
		} test;
		unsigned argument, bits;
	} when;
};

extern const struct call calls[];
extern const size_t call_count;

const struct call *find_call(enum abi abi, int number);

/* The argument that `letter` stands for in the call's shape, or `otherwise`. */
__u64 argument(const struct caller *caller, const struct call *call, char letter, __u64 otherwise);

judge_fn judge_open, judge_openat2, judge_exec, judge_truncate, judge_mknod, judge_symlink, judge_mkdir,
	judge_delete, judge_chmod, judge_chown, judge_link, judge_rename;
judge_fn judge_socket, judge_bind, judge_connect, judge_sendto, judge_sendmsg, judge_sendmmsg,
	judge_socketcall;
judge_fn judge_ptrace, judge_process_vm, judge_pidfd_getfd, judge_signal;
judge_fn judge_mount, judge_attach_mount, judge_fsopen;
judge_fn judge_sigreturn;
