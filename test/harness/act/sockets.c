/* Stream sockets. An ADDRESS is `ip:port`, `[ip6]:port`, a path or `@abstract`. */
#include "act.h"

#include <arpa/inet.h>
#include <stddef.h>
#include <sys/un.h>

socklen_t parse_address(const char *text, struct sockaddr_storage *address)
{
	struct sockaddr_un *local = (void *)address;
	struct sockaddr_in *v4 = (void *)address;
	struct sockaddr_in6 *v6 = (void *)address;
	char host[64];
	unsigned short port;

	memset(address, 0, sizeof(*address));
	if (sscanf(text, "[%63[^]]]:%hu", host, &port) == 2 && inet_pton(AF_INET6, host, &v6->sin6_addr)) {
		v6->sin6_family = AF_INET6;
		v6->sin6_port = htons(port);
		return sizeof(*v6);
	}
	if (sscanf(text, "%63[0-9.]:%hu", host, &port) == 2 && inet_pton(AF_INET, host, &v4->sin_addr)) {
		v4->sin_family = AF_INET;
		v4->sin_port = htons(port);
		return sizeof(*v4);
	}
	local->sun_family = AF_UNIX;
	snprintf(local->sun_path, sizeof(local->sun_path), "%s", text);
	size_t length = strlen(local->sun_path);

	if (text[0] == '@')
		local->sun_path[0] = 0;
	return offsetof(struct sockaddr_un, sun_path) + length;
}

/* connect ADDRESS: holds the socket. */
VERB(connect, 1)
{
	struct sockaddr_storage address;
	socklen_t size = parse_address(arg[0], &address);

	if (hold(socket(address.ss_family, SOCK_STREAM, 0)) < 0)
		return -1;
	return connect(HELD, (void *)&address, size);
}

/* listen ADDRESS: holds the socket. */
VERB(listen, 1)
{
	struct sockaddr_storage address;
	socklen_t size = parse_address(arg[0], &address);

	if (hold(socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK, 0)) < 0 ||
	    setsockopt(HELD, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
	    bind(HELD, (void *)&address, size))
		return -1;
	return listen(HELD, SOMAXCONN);
}

/* Closes every connection that waits on the held listener, and prints how many there were. */
VERB(arrivals, 0)
{
	int count = 0;

	for (int fd; (fd = accept(HELD, NULL, NULL)) >= 0; count++)
		close(fd);
	return errno == EAGAIN ? fprintf(out, "%d", count) : -1;
}

/* Holds a socket that listens wherever the kernel puts it. */
VERB(listen_unbound, 0)
{
	return hold(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0)) < 0 ? -1 : listen(HELD, SOMAXCONN);
}

/* Prints the held socket's own port. */
VERB(port, 0)
{
	struct sockaddr_in address;

	if (getsockname(HELD, (void *)&address, &(socklen_t){sizeof(address)}))
		return -1;
	return fprintf(out, "%d", ntohs(address.sin_port));
}

/* bind_and_send ADDRESS: sends a datagram to the address that its socket is bound to. */
VERB(bind_and_send, 1)
{
	struct sockaddr_storage address;
	socklen_t size = parse_address(arg[0], &address);

	if (hold(socket(address.ss_family, SOCK_DGRAM, 0)) < 0)
		return -1;
	if (bind(HELD, (void *)&address, size))
		return errno = EADDRNOTAVAIL, -1;
	return sendto(HELD, "x", 1, 0, (void *)&address, size);
}
