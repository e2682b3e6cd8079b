#include "cut_sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "unsent.h"
#include "use_map.h"

struct diag_request {
	struct nlmsghdr header;
	struct inet_diag_req_v2 body;
	/* Asks for each socket's entry in a map. */
	struct rtattr storages, storage;
	int map;
};

/* Unless `tags` is -1, each socket is listed with its TCP state and its entry in that map. */
static int send_request(int diag, __u16 type, __u16 flags, __u8 family, struct inet_diag_sockid id, int tags)
{
	size_t size = tags < 0 ? offsetof(struct diag_request, storages) : sizeof(struct diag_request);
	struct diag_request request = {
		{size, type, NLM_F_REQUEST | flags},
		{family, IPPROTO_TCP, tags < 0 ? 0 : 1 << (INET_DIAG_INFO - 1), .idiag_states = ~0U,
		 .id = id},
		{RTA_LENGTH(RTA_LENGTH(sizeof(tags))), INET_DIAG_REQ_SK_BPF_STORAGES | NLA_F_NESTED},
		{RTA_LENGTH(sizeof(tags)), SK_DIAG_BPF_STORAGE_REQ_MAP_FD},
		tags,
	};

	return send(diag, &request, size, 0) < 0 ? errno : 0;
}

/* The id holds the cookie, so a socket that has taken over the addresses is not hit. */
static int destroy(int diag, const struct inet_diag_msg *socket)
{
	struct {
		struct nlmsghdr header;
		struct nlmsgerr body;
	} reply;
	int error = send_request(diag, SOCK_DESTROY, NLM_F_ACK, socket->idiag_family, socket->id, -1);

	if (error || recv(diag, &reply, sizeof(reply), 0) < 0)
		return error ?: errno;
	return reply.body.error == -ENOENT || reply.body.error == -ESTALE ? 0 : -reply.body.error;
}

/* Walks the kernel's list of sockets, which has those that their process has closed too. */
static int sweep_family(struct cutter cutter, int lister, int destroyer, __u8 family)
{
	char buffer[32768] __attribute__((aligned(NLMSG_ALIGNTO)));
	int error = send_request(lister, SOCK_DIAG_BY_FAMILY, NLM_F_DUMP, family, (struct inet_diag_sockid){},
				 cutter.tags);

	while (!error) {
		ssize_t size = TEMP_FAILURE_RETRY(recv(lister, buffer, sizeof(buffer), 0));

		if (size < 0)
			return errno;
		for (struct nlmsghdr *each = (void *)buffer; !error && NLMSG_OK(each, size);
		     each = NLMSG_NEXT(each, size)) {
			const struct inet_diag_msg *socket = NLMSG_DATA(each);
			__u64 cookie;
			__u32 pid;

			if (each->nlmsg_type == NLMSG_DONE || each->nlmsg_type == NLMSG_ERROR)
				return -*(int *)NLMSG_DATA(each);
			memcpy(&cookie, socket->id.idiag_cookie, sizeof(cookie));
			judge_unsent(cutter.judge, each, cookie);
			if (use_map(BPF_MAP_LOOKUP_ELEM, cutter.cut, &cookie, &pid) &&
			    !(error = destroy(destroyer, socket)))
				use_map(BPF_MAP_DELETE_ELEM, cutter.cut, &cookie, NULL);
		}
	}
	return error;
}

/* Destroys the cut sockets of the network namespace that this thread is in. */
static int sweep(struct cutter cutter)
{
	int lister = socket(AF_NETLINK, SOCK_DGRAM, NETLINK_SOCK_DIAG),
	    destroyer = socket(AF_NETLINK, SOCK_DGRAM, NETLINK_SOCK_DIAG);
	int error = lister < 0 || destroyer < 0 ? errno : 0;

	if (!error)
		error = sweep_family(cutter, lister, destroyer, AF_INET)
				?: sweep_family(cutter, lister, destroyer, AF_INET6);
	close(lister);
	close(destroyer);
	return error;
}

static bool enter_network_of(pid_t pid)
{
	int process = syscall(SYS_pidfd_open, pid, 0);
	bool entered = process >= 0 && !setns(process, CLONE_NEWNET);

	close(process);
	return entered;
}

int destroy_cut_sockets(struct cutter cutter)
{
	int home = open("/proc/thread-self/ns/net", O_RDONLY), error = home < 0 ? errno : 0;
	__u64 cookie;
	__u32 pid;
	int map = cutter.cut;

	if (!error && cutter.tags >= 0)
		error = sweep(cutter);
	/* Each round takes one entry out at least, and with it all others of the same namespace. */
	while (!error && use_map(BPF_MAP_GET_NEXT_KEY, map, NULL, &cookie)) {
		error = sweep(cutter);
		if (!error && use_map(BPF_MAP_LOOKUP_ELEM, map, &cookie, &pid) && enter_network_of(pid)) {
			error = sweep(cutter);
			setns(home, CLONE_NEWNET);
		}
		if (!error)
			use_map(BPF_MAP_DELETE_ELEM, map, &cookie, NULL);
	}
	close(home);
	return error;
}
