#include "unsent.h"

#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <string.h>

#include "decision.h"

enum {
	MAX_TAG_SIZE = 1024
};

static const struct rtattr *find_attribute(const struct rtattr *each, int size, int type)
{
	for (; RTA_OK(each, size); each = RTA_NEXT(each, size))
		if ((each->rta_type & NLA_TYPE_MASK) == type)
			return each;
	return NULL;
}

static const struct rtattr *find_nested(const struct rtattr *outer, int type)
{
	return outer ? find_attribute(RTA_DATA(outer), RTA_PAYLOAD(outer), type) : NULL;
}

void judge_unsent(int program, const struct nlmsghdr *socket, __u64 cookie)
{
	const struct rtattr *first = NLMSG_DATA(socket) + NLMSG_ALIGN(sizeof(struct inet_diag_msg));
	int size = NLMSG_PAYLOAD(socket, sizeof(struct inet_diag_msg));
	const struct rtattr *state = find_attribute(first, size, INET_DIAG_INFO),
			    *storages = find_attribute(first, size, INET_DIAG_SK_BPF_STORAGES),
			    *tag = find_nested(find_nested(storages, SK_DIAG_BPF_STORAGE),
					       SK_DIAG_BPF_STORAGE_MAP_VALUE);
	/* `struct unsent` in bpf/hooks/sockets.h. */
	struct {
		__u64 cookie;
		char tag[MAX_TAG_SIZE];
	} context = {cookie};

	if (!state || !tag || RTA_PAYLOAD(tag) > sizeof(context.tag) ||
	    !((const struct tcp_info *)RTA_DATA(state))->tcpi_notsent_bytes)
		return;
	memcpy(context.tag, RTA_DATA(tag), RTA_PAYLOAD(tag));
	run_program(program, &context, sizeof(context));
}
