/* Unix sockets and packet sockets. IP addresses are judged by the cgroup programs. */
#include <errno.h>
#include <fcntl.h>
#include <linux/net.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "calls.h"
#include "resolve.h"
#include "shared/tables.h"

enum {
	SOCKET_TYPE_MASK = 0xf,
	MAX_MESSAGES = 1024,
	WORDS_IN_MMSGHDR = 8
};

struct unix_address {
	struct sockaddr_un address;
	/* A path may fill `sun_path` to its last byte. */
	char terminator;
};

/* Returns 0 or EFAULT. The family is AF_UNSPEC unless the address names something. */
static int read_address(struct caller *caller, __u64 pointer, socklen_t size, struct unix_address *out)
{
	memset(out, 0, sizeof(*out));
	if (!pointer || size <= sizeof(sa_family_t) || size > sizeof(out->address))
		return 0;
	return read_memory(caller, pointer, out, size) ? 0 : EFAULT;
}

static int reach(struct caller *caller, __u64 pointer, socklen_t size)
{
	struct unix_address peer;
	char *path = peer.address.sun_path;
	FOUND(file);
	int error = read_address(caller, pointer, size, &peer);

	if (error || peer.address.sun_family != AF_UNIX)
		return error;
	if (!*path) {
		*path = '@';
		return ask_for(caller, (struct question){.kind = ASK_CONNECT,
							 .subject = {.fd = -1, .name = (__u64)path}});
	}
	error = resolve(caller, AT_FDCWD, path, FOLLOW, &file);
	if (error)
		return judge_unresolved(caller, error);
	return ask_for(caller, (struct question){.kind = ASK_CONNECT, .subject = place_of(&file)});
}

static int reach_message(struct caller *caller, __u64 header)
{
	__u64 name, size;

	if (!read_word(caller, header, 0, &name) || !read_word(caller, header, 1, &size))
		return EFAULT;
	return reach(caller, name, size);
}

int judge_socket(struct caller *caller, const struct call *call)
{
	int family = caller->args[0], type = caller->args[1] & SOCKET_TYPE_MASK;

	if (family != AF_PACKET && family != AF_XDP && !(family == AF_INET && type == SOCK_PACKET))
		return 0;
	return ask_for(caller, (struct question){.kind = ASK_PACKET_SOCKET});
}

/* Binding to a path makes a file. */
int judge_bind(struct caller *caller, const struct call *call)
{
	struct unix_address own;
	FOUND(file);
	int error = read_address(caller, caller->args[1], caller->args[2], &own);

	if (error || own.address.sun_family != AF_UNIX)
		return error;
	error = resolve(caller, AT_FDCWD, own.address.sun_path, ENTRY | MAY_BE_NEW, &file);
	if (error)
		return judge_unresolved(caller, error);
	if (!*file.name)
		return 0;
	return ask_for(
		caller,
		(struct question){.kind = ASK_CHANGE, .value = ACTION_WRITE, .subject = place_of(&file)});
}

int judge_connect(struct caller *caller, const struct call *call)
{
	return reach(caller, caller->args[1], caller->args[2]);
}

int judge_sendto(struct caller *caller, const struct call *call)
{
	return reach(caller, caller->args[4], caller->args[5]);
}

int judge_sendmsg(struct caller *caller, const struct call *call)
{
	return reach_message(caller, caller->args[1]);
}

int judge_sendmmsg(struct caller *caller, const struct call *call)
{
	int error = 0;

	for (unsigned i = 0; !error && i < (unsigned)caller->args[2] && i < MAX_MESSAGES; i++)
		error = reach_message(caller, caller->args[1] + i * WORDS_IN_MMSGHDR * caller->pointer_size);
	return error;
}

/* i386's one entry for all socket calls, with their arguments in memory. */
int judge_socketcall(struct caller *caller, const struct call *call)
{
	static const struct {
		judge_fn *judge;
		size_t arguments;
	} inner[] = {
		[SYS_SOCKET] = {judge_socket, 3},   [SYS_BIND] = {judge_bind, 3},
		[SYS_CONNECT] = {judge_connect, 3}, [SYS_SENDTO] = {judge_sendto, 6},
		[SYS_SENDMSG] = {judge_sendmsg, 3}, [SYS_SENDMMSG] = {judge_sendmmsg, 4},
	};
	__u64 which = caller->args[0], array = caller->args[1];

	if (which >= sizeof(inner) / sizeof(*inner) || !inner[which].judge)
		return 0;
	for (size_t i = 0; i < inner[which].arguments; i++)
		if (!read_word(caller, array, i, &caller->args[i]))
			return EFAULT;
	return inner[which].judge(caller, call);
}
