#include "launch.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <grp.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "filter.h"
#include "terminal.h"

/* Reads a number and moves past it. The largest id is left out: to setresuid it means "stay root". */
static unsigned take_number(const char **cursor, const char *option)
{
	char *end;
	unsigned long number = strtoul(*cursor, &end, 10);

	if (!isdigit((unsigned char)**cursor) || number >= UINT_MAX)
		errx(EXIT_SETUP, "%s: expected a number at \"%s\"", option, *cursor);
	*cursor = end;
	return number;
}

static void become(const char *user, bool has_own_terminal)
{
	static gid_t groups[NGROUPS_MAX];
	const char *cursor = user;
	size_t count = 0;
	uid_t uid = take_number(&cursor, "--user");

	if (*cursor++ != ':')
		errx(EXIT_SETUP, "--user: expected UID:GID[:GROUP,...], got \"%s\"", user);
	gid_t gid = take_number(&cursor, "--user");

	for (char separator = ':'; *cursor == separator && count < NGROUPS_MAX; separator = ',')
		if (*++cursor)
			groups[count++] = take_number(&cursor, "--user");
	if (*cursor)
		errx(EXIT_SETUP, "--user: expected UID:GID[:GROUP,...], got \"%s\"", user);
	if (has_own_terminal && fchown(STDIN_FILENO, uid, -1))
		err(EXIT_SETUP, "cannot give user %u the terminal", uid);
	if (setgroups(count, groups) || setresgid(gid, gid, gid) || setresuid(uid, uid, uid))
		err(EXIT_SETUP, "cannot become user %u", uid);
}

/* The go-ahead is one short write: the session's id, which exists only now, and a final byte. */
static void await_go_ahead(int channel, int listener)
{
	char id[64];
	ssize_t length;

	if (dprintf(channel, "%d %d\n", getpid(), listener) < 0)
		err(EXIT_SETUP, "cannot write to descriptor %d", channel);
	length = TEMP_FAILURE_RETRY(read(channel, id, sizeof(id)));
	if (length < 1)
		errx(EXIT_SETUP, "the session was not set up, so the command was not run");
	close(channel);
	id[length - 1] = '\0';
	if (*id && setenv("AGENTKNOX_SESSION_ID", id, 1))
		err(EXIT_SETUP, "cannot set AGENTKNOX_SESSION_ID");
}

void launch(int argc, char **argv)
{
	static const struct option options[] = {
		{"filter", no_argument, NULL, 'f'},	{"restart", no_argument, NULL, 'r'},
		{"user", required_argument, NULL, 'u'}, {"channel", required_argument, NULL, 'c'},
		{"terminal", no_argument, NULL, 't'},	{},
	};
	const char *user = NULL, *channel = NULL;
	bool filtered = false, restarts = false, has_own_terminal = false;
	int listener = -1;

	program_invocation_short_name = "agentknox";
	for (int option; (option = getopt_long(argc, argv, "+", options, NULL)) != -1;) {
		if (option == 'f')
			filtered = true;
		else if (option == 'r')
			restarts = true;
		else if (option == 't')
			has_own_terminal = true;
		else if (option == 'u')
			user = optarg;
		else if (option == 'c')
			channel = optarg;
		else
			exit(EXIT_SETUP);
	}
	if (!channel || optind == argc)
		errx(EXIT_SETUP, "launch needs --channel and a command");
	int channel_fd = take_number(&channel, "--channel");

	/* The keeper's two descriptors come after the channel. */
	if (has_own_terminal)
		enter_own_terminal(channel_fd, channel_fd + 1, channel_fd + 2);
	if (user)
		become(user, has_own_terminal);
	if (filtered && (listener = install_filter(restarts)) < 0) {
		if (errno == EBUSY)
			errx(EXIT_SETUP,
			     "a seccomp listener already supervises this process; is it in a session?");
		err(EXIT_SETUP, "cannot install the seccomp filter");
	}
	await_go_ahead(channel_fd, listener);
	/* Closed before the exec, which would otherwise wait for ever on a listener that nobody else holds.
	 */
	if (listener >= 0)
		close(listener);

	execvp(argv[optind], argv + optind);
	if (errno == ENOENT)
		errx(EXIT_NOT_FOUND, "%s: command not found", argv[optind]);
	err(EXIT_CANNOT_RUN, "%s", argv[optind]);
}
