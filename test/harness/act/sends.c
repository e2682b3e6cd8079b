/* Ways of sending, other than a write to a stream socket. An ADDRESS is `ip:port` or `[ip6]:port`. */
#include "act.h"

#include <linux/sockios.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

enum {
	MAX_MESSAGE = 1024,
	REPLY_SECONDS = 10
};

struct message {
	struct sockaddr_storage to;
	struct iovec text;
};

/* Reads the words ADDRESS TEXT. The result points into `message`. */
static struct msghdr parse_message(char **arg, struct message *message)
{
	message->text = (struct iovec){arg[1], strlen(arg[1])};
	return (struct msghdr){.msg_name = &message->to,
			       .msg_namelen = parse_address(arg[0], &message->to),
			       .msg_iov = &message->text,
			       .msg_iovlen = 1};
}

static long send_unconnected(int type, int flags, char **arg)
{
	struct sockaddr_storage to;
	socklen_t size = parse_address(arg[0], &to);

	if (hold(socket(to.ss_family, type, 0)) < 0)
		return -1;
	return sendto(HELD, arg[1], strlen(arg[1]), flags, (void *)&to, size);
}

/* udp ADDRESS: holds a connected datagram socket. */
VERB(udp, 1)
{
	struct sockaddr_storage to;
	socklen_t size = parse_address(arg[0], &to);

	return hold(socket(to.ss_family, SOCK_DGRAM, 0)) < 0 ? -1 : connect(HELD, (void *)&to, size);
}

/* send TEXT: writes to the held descriptor. */
VERB(send, 1)
{
	return write(HELD, arg[0], strlen(arg[0]));
}

/* sendfile TEXT: the same, out of a file. */
VERB(sendfile, 1)
{
	int file = memfd_create("text", MFD_CLOEXEC);

	return sendfile(HELD, file, &(off_t){0}, write(file, arg[0], strlen(arg[0])));
}

/* tell HEX: writes the bytes to the held descriptor. */
VERB(tell, 1)
{
	unsigned char bytes[MAX_MESSAGE];
	long size = 0;

	while (size < MAX_MESSAGE && sscanf(arg[0] + 2 * size, "%2hhx", bytes + size) == 1)
		size++;
	return write(HELD, bytes, size);
}

/* Prints the held socket's next message in hex. */
VERB(reply, 0)
{
	unsigned char bytes[MAX_MESSAGE];
	struct timeval patience = {.tv_sec = REPLY_SECONDS};

	if (setsockopt(HELD, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)))
		return -1;
	long size = read(HELD, bytes, sizeof(bytes));

	for (long i = 0; i < size; i++)
		fprintf(out, "%02x", bytes[i]);
	return size;
}

/* Holds the next connection that waits on the held listener, in its place. */
VERB(accept, 0)
{
	return hold(accept(HELD, NULL, NULL));
}

/* sendto ADDRESS TEXT */
VERB(sendto, 2)
{
	return send_unconnected(SOCK_DGRAM, 0, arg);
}

/* sendmsg ADDRESS TEXT */
VERB(sendmsg, 2)
{
	struct message message;
	struct msghdr header = parse_message(arg, &message);

	return hold(socket(message.to.ss_family, SOCK_DGRAM, 0)) < 0 ? -1 : sendmsg(HELD, &header, 0);
}

/* sendmmsg ADDRESS TEXT ADDRESS TEXT: prints how many of the two went. */
VERB(sendmmsg, 4)
{
	struct message first, second;
	struct mmsghdr headers[] = {{parse_message(arg, &first)}, {parse_message(arg + 2, &second)}};
	int sent = hold(socket(first.to.ss_family, SOCK_DGRAM, 0)) < 0 ? -1 : sendmmsg(HELD, headers, 2, 0);

	return sent < 0 ? -1 : fprintf(out, "%d", sent);
}

/* fastopen ADDRESS TEXT: TCP Fast Open, with no call to connect. */
VERB(fastopen, 2)
{
	return send_unconnected(SOCK_STREAM, MSG_FASTOPEN, arg);
}

/* fastopen_connect ADDRESS: holds a socket whose handshake waits for the first write. */
VERB(fastopen_connect, 1)
{
	struct sockaddr_storage to;
	socklen_t size = parse_address(arg[0], &to);

	if (hold(socket(to.ss_family, SOCK_STREAM, 0)) < 0 ||
	    setsockopt(HELD, IPPROTO_TCP, TCP_FASTOPEN_CONNECT, &(int){1}, sizeof(int)))
		return -1;
	return connect(HELD, (void *)&to, size);
}

/* ping ADDRESS TEXT: an echo request from an unprivileged ping socket, which ignores the port. */
VERB(ping, 2)
{
	struct sockaddr_storage to;
	socklen_t size = parse_address(arg[0], &to);
	int is_v4 = to.ss_family == AF_INET;
	struct {
		struct icmphdr header;
		char text[MAX_MESSAGE];
	} echo = {.header.type = is_v4 ? ICMP_ECHO : ICMP6_ECHO_REQUEST};

	snprintf(echo.text, sizeof(echo.text), "%s", arg[1]);
	if (hold(socket(to.ss_family, SOCK_DGRAM, is_v4 ? IPPROTO_ICMP : IPPROTO_ICMPV6)) < 0)
		return -1;
	return sendto(HELD, &echo, sizeof(echo.header) + strlen(echo.text), 0, (void *)&to, size);
}

/* Has TCP keep what is written to the held socket until it is closed, or for a fifth of a second. */
VERB(cork, 0)
{
	return setsockopt(HELD, IPPROTO_TCP, TCP_CORK, &(int){1}, sizeof(int));
}

/* Writes to the held socket, whose peer does not read, until the peer's window is shut. */
VERB(fill, 0)
{
	static const char filler[4096];
	/* libc's struct ends before the peer's window. */
	struct {
		char earlier[228];
		unsigned window;
	} info;

	do {
		int unsent;

		if (ioctl(HELD, SIOCOUTQNSD, &unsent) ||
		    (!unsent && write(HELD, filler, sizeof(filler)) < 0) ||
		    getsockopt(HELD, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof(info)}))
			return -1;
	} while (info.window);
	return 0;
}

/* Reads the held socket until its peer has gone, and prints all that `fill` did not write. */
VERB(drain, 0)
{
	char bytes[4096];
	long size;

	while ((size = read(HELD, bytes, sizeof(bytes))) > 0)
		for (long i = 0; i < size; i++)
			if (bytes[i])
				fputc(bytes[i], out);
	return size && errno != ECONNRESET ? -1 : 0;
}
