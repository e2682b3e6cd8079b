#include "calls.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <linux/seccomp.h>
#include <string.h>

#define CALL(name) {NR_64(name), NR_32(name)}, ARGUMENTS(name)

const struct call calls[] = {
	{CALL(openat), judge_open, .when = {IF_CLEAR, 2, O_PATH}},
	{CALL(open), judge_open, .when = {IF_CLEAR, 1, O_PATH}},
	{CALL(creat), judge_open, O_WRONLY | O_CREAT | O_TRUNC},
	{CALL(openat2), judge_openat2},
	{CALL(execve), judge_exec},
	{CALL(execveat), judge_exec},

	{CALL(truncate), judge_truncate},
	{CALL(truncate64), judge_truncate},
	{CALL(mknod), judge_mknod},
	{CALL(mknodat), judge_mknod},
	{CALL(symlink), judge_symlink},
	{CALL(symlinkat), judge_symlink},
	{CALL(mkdir), judge_mkdir},
	{CALL(mkdirat), judge_mkdir},
	{CALL(link), judge_link},
	{CALL(linkat), judge_link},
	{CALL(rename), judge_rename},
	{CALL(renameat), judge_rename},
	{CALL(renameat2), judge_rename},
	{CALL(unlink), judge_delete},
	{CALL(unlinkat), judge_delete},
	{CALL(rmdir), judge_delete},

	{CALL(chmod), judge_chmod},
	{CALL(fchmod), judge_chmod},
	{CALL(fchmodat), judge_chmod},
	{CALL(fchmodat2), judge_chmod},
	{CALL(chown), judge_chown},
	{CALL(lchown), judge_chown, AT_SYMLINK_NOFOLLOW},
	{CALL(fchown), judge_chown},
	{CALL(fchownat), judge_chown},
	{CALL(chown16), judge_chown},
	{CALL(lchown16), judge_chown, AT_SYMLINK_NOFOLLOW},
	{CALL(fchown16), judge_chown},

	{CALL(socket), judge_socket},
	{CALL(bind), judge_bind},
	{CALL(connect), judge_connect},
	{CALL(sendto), judge_sendto, .when = {IF_NOT_NULL, 4}},
	{CALL(sendmsg), judge_sendmsg},
	{CALL(sendmmsg), judge_sendmmsg},
	{CALL(socketcall), judge_socketcall},

	{CALL(ptrace), judge_ptrace},
	{CALL(process_vm_readv), judge_process_vm},
	{CALL(process_vm_writev), judge_process_vm},
	{CALL(pidfd_getfd), judge_pidfd_getfd},
	{CALL(kill), judge_signal, .when = {IF_SET, 1, -1}},
	{CALL(rt_sigqueueinfo), judge_signal, .when = {IF_SET, 1, -1}},
	{CALL(pidfd_send_signal), judge_signal, .when = {IF_SET, 1, -1}},

	{CALL(mount), judge_mount},
	{CALL(open_tree), judge_attach_mount, .when = {IF_SET, 2, OPEN_TREE_CLONE}},
	{CALL(open_tree_attr), judge_attach_mount, .when = {IF_SET, 2, OPEN_TREE_CLONE}},
	{CALL(move_mount), judge_attach_mount},
	{CALL(fsopen), judge_fsopen},

	{CALL(rt_sigreturn), judge_sigreturn},
	{CALL(sigreturn), judge_sigreturn},

	/* A handle names a file without a path. This is the answer that anyone but root gets anyway. */
	{CALL(open_by_handle_at), .value = EPERM},
	/* A ring's operations pass no filter. Runtimes take ENOSYS for an old kernel, and use plain calls. */
	{CALL(io_uring_setup), .value = ENOSYS},
	/* The newest listener would answer in the gate's place. */
	{CALL(seccomp), .value = EBUSY, .when = {IF_SET, 1, SECCOMP_FILTER_FLAG_NEW_LISTENER}},
};

const size_t call_count = sizeof(calls) / sizeof(*calls);

const struct call *find_call(enum abi abi, int number)
{
	for (size_t i = 0; i < call_count; i++)
		if (calls[i].number[abi] == number)
			return &calls[i];
	return NULL;
}

__u64 argument(const struct caller *caller, const struct call *call, char letter, __u64 otherwise)
{
	const char *position = strchr(call->shape, letter);

	return position ? caller->args[position - call->shape] : otherwise;
}
