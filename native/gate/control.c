/*
 * A connection carries one request: fields that each end with a zero byte, up to the end of input. The reply
 * is one line, "ok ..." or "error MESSAGE". Descriptors are the client's own numbers, which the gate then
 * takes.
 *
 *   hello PROTOCOL PROGRAM MEMBERS PRIVATE LINK...   the connection then stays open while the daemon lives
 *   watch SERIAL PATH...
 *   listen SERIAL PID FD
 *   handover SERIAL NEW_SERIAL                       files a listener under another serial
 *   release SERIAL
 *   restarts                                         ok if the gate answers what `launch --restart` stops
 *   sockets CUT TAGS JUDGE                           for destroying refused sockets before the links go
 *   calls                                            replies with the descriptor of the taken calls
 *   resume CALLS [SERIAL FD]...                      takes over a dead gate's calls and listeners
 *   stop                                             the connection closes when the gate exits
 */
#include "control.h"

#include <argz.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "cut_sockets.h"
#include "decision.h"
#include "listeners.h"
#include "marks.h"
#include "taken_calls.h"
#include "thread.h"
#include "watchdog.h"

/* Changes with the requests above and with `struct question`. */
#define PROTOCOL "1"

static const struct sockaddr_un address = {AF_UNIX, "gate.sock"};

struct request {
	int socket;
	pid_t peer;
	char **fields;
	size_t count;
};

static int state_directory, taken_calls;
static pid_t parent, watchdog_pid;
static atomic_int clients, cut_sockets = -1, socket_tags = -1, unsent_judge = -1;
static atomic_bool private_daemon;

static __u64 number(const struct request *request, size_t index)
{
	return strtoull(request->fields[index], NULL, 10);
}

static void reply(const struct request *request, int error, const char *action, const char *object)
{
	if (error)
		dprintf(request->socket, "error cannot %s %s: %s\n", action, object, strerror(error));
	else
		dprintf(request->socket, "ok\n");
}

static int take_descriptor(pid_t pid, int fd)
{
	int process = syscall(SYS_pidfd_open, pid, 0);

	if (process < 0)
		return -errno;
	int taken = syscall(SYS_pidfd_getfd, process, fd, 0), error = errno;

	close(process);
	return taken < 0 ? -error : taken;
}

static void greet(int socket)
{
	FILE *out = fdopen(dup(socket), "w");

	if (!out)
		return;
	fprintf(out, "ok %d %d", getpid(), watchdog_pid);
	print_marks(out);
	print_listeners(out);
	fputc('\n', out);
	fclose(out);
}

/* Returns 0 or an errno. The links stay open until the gate exits. */
static int take_from_daemon(const struct request *request)
{
	for (size_t i = 5; i < request->count; i++) {
		int link = take_descriptor(request->peer, number(request, i));

		if (link < 0)
			return -link;
	}
	int program = take_descriptor(request->peer, number(request, 2));

	if (program < 0)
		return -program;
	int members = take_descriptor(request->peer, number(request, 3));

	if (members < 0) {
		close(program);
		return -members;
	}
	use_program(program, members);
	return 0;
}

static void on_hello(const struct request *request)
{
	if (strcmp(request->fields[1], PROTOCOL)) {
		dprintf(request->socket,
			"error a gate of another version still runs; end it with `agentknox unload`\n");
		return;
	}
	int error = take_from_daemon(request);

	if (error) {
		reply(request, error, "take", "the daemon's descriptors");
		return;
	}
	private_daemon = number(request, 4);
	greet(request->socket);
	note_daemon(request->peer);
	TEMP_FAILURE_RETRY(poll(&(struct pollfd){request->socket}, 1, -1));
	if (private_daemon)
		shut_down();
}

static void on_watch(const struct request *request)
{
	const char *failed;
	int error = replace_marks(number(request, 1), request->fields + 2, request->count - 2, &failed);

	reply(request, error, "mark", failed);
}

static void on_listen(const struct request *request)
{
	int fd = take_descriptor(number(request, 2), number(request, 3));

	note_listener();
	reply(request, fd < 0 ? -fd : add_listener(number(request, 1), fd),
	      "take the seccomp listener of process", request->fields[2]);
}

static void on_calls(const struct request *request)
{
	dprintf(request->socket, "ok %d\n", taken_calls);
}

static void on_resume(const struct request *request)
{
	int memory = take_descriptor(request->peer, number(request, 1)), error = memory < 0 ? -memory : 0;

	note_listener();
	for (size_t i = 2; !error && i + 1 < request->count; i += 2) {
		int fd = take_descriptor(request->peer, number(request, i + 1));

		if (fd >= 0)
			adopt_calls(memory, fd);
		error = fd < 0 ? -fd : add_listener(number(request, i), fd);
	}
	close(memory);
	reply(request, error, "take over", "the earlier gate's listeners");
}

static void on_handover(const struct request *request)
{
	hand_over_listeners(number(request, 1), number(request, 2));
	dprintf(request->socket, "ok\n");
}

static void on_release(const struct request *request)
{
	const char *failed;

	release_listeners(number(request, 1));
	reply(request, replace_marks(number(request, 1), NULL, 0, &failed), "release", "the marks");
}

static void on_restarts(const struct request *request)
{
	dprintf(request->socket, "ok\n");
}

static void on_sockets(const struct request *request)
{
	socket_tags = take_descriptor(request->peer, number(request, 2));
	unsent_judge = take_descriptor(request->peer, number(request, 3));
	cut_sockets = take_descriptor(request->peer, number(request, 1));
	reply(request, cut_sockets < 0 ? -cut_sockets : 0, "take", "the map of cut sockets");
}

static void on_stop(const struct request *request)
{
	dprintf(request->socket, "ok\n");
	shut_down();
}

static void dispatch(const struct request *request)
{
	static const struct {
		const char *verb;
		size_t fields;
		void (*handle)(const struct request *request);
	} verbs[] = {
		{"hello", 5, on_hello},	      {"watch", 2, on_watch},	  {"listen", 4, on_listen},
		{"handover", 3, on_handover}, {"release", 2, on_release}, {"stop", 1, on_stop},
		{"restarts", 1, on_restarts}, {"sockets", 4, on_sockets}, {"calls", 1, on_calls},
		{"resume", 2, on_resume},
	};

	/* Until there is a program to ask, only the process that started the gate is known to be no member.
	 */
	if (has_program() ? is_member(request->peer) : request->peer != parent) {
		dprintf(request->socket, "error a process in a session may not control the gate\n");
		return;
	}
	for (size_t i = 0; i < sizeof(verbs) / sizeof(*verbs); i++) {
		if (request->count >= verbs[i].fields && !strcmp(request->fields[0], verbs[i].verb)) {
			verbs[i].handle(request);
			return;
		}
	}
	dprintf(request->socket, "error malformed request\n");
}

/* Returns false unless a whole request came. */
static bool receive(int socket, char **text, size_t *size)
{
	char chunk[16384];
	ssize_t length;

	while ((length = TEMP_FAILURE_RETRY(read(socket, chunk, sizeof(chunk)))) > 0)
		if (argz_append(text, size, chunk, length))
			return false;
	return !length && *size && !(*text)[*size - 1];
}

static void *serve_client(void *argument)
{
	struct request request = {.socket = (long)argument};
	struct ucred peer;
	char *text = NULL;
	size_t size = 0;

	if (!getsockopt(request.socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) &&
	    (!peer.uid || peer.uid == geteuid()) && receive(request.socket, &text, &size)) {
		request.peer = peer.pid;
		request.count = argz_count(text, size);
		request.fields = calloc(request.count + 1, sizeof(*request.fields));
	}
	if (request.fields) {
		argz_extract(text, size, request.fields);
		dispatch(&request);
	}
	free(request.fields);
	free(text);
	close(request.socket);
	clients--;
	return NULL;
}

int open_control(const char *state_dir, pid_t watchdog)
{
	int control = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0),
	    probe = socket(AF_UNIX, SOCK_STREAM, 0);

	parent = getppid();
	watchdog_pid = watchdog;
	taken_calls = init_taken_calls();
	/* A socket's address holds 107 bytes, and the directory's path may be longer. */
	if ((state_directory = open(state_dir, O_PATH | O_DIRECTORY)) < 0 || fchdir(state_directory))
		err(1, "%s", state_dir);
	if (!connect(probe, (const struct sockaddr *)&address, sizeof(address)))
		errx(1, "another gate already serves %s", state_dir);
	close(probe);
	unlink(address.sun_path);
	umask(0077);
	if (bind(control, (const struct sockaddr *)&address, sizeof(address)) || listen(control, SOMAXCONN) ||
	    chdir("/"))
		err(1, "cannot listen on %s/%s", state_dir, address.sun_path);
	return control;
}

void accept_request(int control)
{
	long client = accept(control, NULL, NULL);

	if (client < 0)
		return;
	clients++;
	if (start_thread(serve_client, (void *)client)) {
		close(client);
		clients--;
	}
}

bool has_clients(void)
{
	return clients;
}

void shut_down(void)
{
	if (private_daemon)
		kill_members();
	if (cut_sockets >= 0)
		destroy_cut_sockets((struct cutter){cut_sockets, socket_tags, unsent_judge});
	unlinkat(state_directory, address.sun_path, 0);
	_exit(0);
}
