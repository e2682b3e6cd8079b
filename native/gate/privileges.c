#include "privileges.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "stderr_note.h"

/* Other setuid programs, such as mount, have uses that need no privileges, and their output is left alone. */
static bool only_changes_user(const char *name)
{
	static const char *const names[] = {"sudo", "sudoedit", "su", "doas", "pkexec"};

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return false;
}

static bool is_root(const struct caller *caller)
{
	char path[32];
	pid_t uids[MAX_PID_LEVELS];

	snprintf(path, sizeof(path), "/proc/%d/status", caller->tid);
	return read_numbers(AT_FDCWD, path, "Uid:", uids) > 1 && uids[1] == 0;
}

/* A server at the far end of any other socket would take the line for root's. */
static bool is_socket_pair(int stream)
{
	struct sockaddr_un address;
	socklen_t near = sizeof(address), far = sizeof(address);

	return !getsockname(stream, (struct sockaddr *)&address, &near) &&
	       !getpeername(stream, (struct sockaddr *)&address, &far) && address.sun_family == AF_UNIX &&
	       near == sizeof(sa_family_t) && far == sizeof(sa_family_t);
}

void explain_privileges(const struct caller *caller, int file, const char *invoked)
{
	const char *name = basename(invoked);
	struct stat status;
	char text[256];

	if (!only_changes_user(name) || fstat(file, &status) || !(status.st_mode & S_ISUID) ||
	    is_root(caller))
		return;
	int stream = take_stderr(caller->tid);

	if (stream < 0)
		return;
	snprintf(text, sizeof(text),
		 "agentknox: %s cannot gain privileges under `agentknox run` on the fallback backend. "
		 "Ask the user to run this step outside the session.\n",
		 name);
	if (!fstat(stream, &status) && (!S_ISSOCK(status.st_mode) || is_socket_pair(stream)))
		write_note(stream, caller->tid, status.st_ino, text);
	close(stream);
}
