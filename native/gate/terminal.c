/*
 * The keeper of a session's own terminal. It leads that terminal's Unix session, as a shell would, since job
 * control works only for a process group whose parent does. It is outside the guarded session.
 *
 * `agentknox run` sends what is typed on `keys`, and closes that if the user's terminal hangs up. On `link`
 * it sends orders, one a line:
 *
 *   take          makes the user's terminal raw
 *   give          gives it its settings back
 *   resize        copies its size to the session's terminal
 *   measure       does nothing. It is answered with DONE, like the three above
 *   signal N      signals the command
 *   job N         signals the command's process group
 *   undo TEXT     what to write to the user's terminal if `run` dies while it has taken it
 *
 * The keeper sends frames on `link`: a byte of `enum frame`, a 16-bit length and that many bytes.
 */
#include "terminal.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "launch.h"

enum frame {
	OUTPUT = 'o',
	/* With the `struct winsize` of the user's terminal. */
	DONE = 'd',
	STOPPED = 's',
	/* With one byte: the status, as a shell gives it. */
	EXITED = 'x',
};

enum {
	CHUNK = 16384,
	LINE_SIZE = 1024,
	/* More than a terminal can hold. Whatever comes after that is a background process's. */
	LAST_OUTPUT = 256 * 1024,
};

static int master, slave, link_fd;
/* 0 once it has been reaped. */
static pid_t command;
static struct termios ordinary, raw;
static bool taken;
static char undo[LINE_SIZE];

static void send_frame(enum frame kind, void *bytes, uint16_t length)
{
	char header[] = {kind, length & 0xff, length >> 8};

	if (writev(link_fd, (struct iovec[]){{header, sizeof(header)}, {bytes, length}}, 2) < 0 &&
	    errno != EPIPE)
		warn("cannot pass on the command's output");
}

/* Passes on what the session has written, until there is no more or `limit` is reached. */
static void pass_output(ssize_t limit)
{
	char bytes[CHUNK];

	for (ssize_t length; limit > 0 && (length = read(master, bytes, sizeof(bytes))) > 0; limit -= length)
		send_frame(OUTPUT, bytes, length);
}

static void take(void)
{
	if (!taken && tcgetattr(STDIN_FILENO, &ordinary))
		return;
	raw = ordinary;
	cfmakeraw(&raw);
	taken = !tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
}

/* If `run` has died, the shell may have made settings of its own by now, and those stay. */
static void give_back(void)
{
	struct termios now;

	if (taken && !tcgetattr(STDIN_FILENO, &now) && now.c_oflag == raw.c_oflag)
		tcsetattr(STDIN_FILENO, TCSADRAIN, &ordinary);
	taken = false;
}

static void reply_done(bool copies_size)
{
	struct winsize size = {};

	if (!ioctl(STDIN_FILENO, TIOCGWINSZ, &size) && copies_size)
		ioctl(master, TIOCSWINSZ, &size);
	send_frame(DONE, &size, sizeof(size));
}

static void obey(const char *order)
{
	int number;

	if (sscanf(order, "signal %d", &number) == 1) {
		if (command)
			kill(command, number);
	} else if (sscanf(order, "job %d", &number) == 1) {
		if (command)
			killpg(getpgid(command), number);
	} else if (!strncmp(order, "undo ", 5)) {
		strcpy(undo, order + 5);
	} else {
		if (!strcmp(order, "take"))
			take();
		if (!strcmp(order, "give"))
			give_back();
		reply_done(!strcmp(order, "resize"));
	}
}

/* Returns false once `run` has gone. */
static bool take_orders(void)
{
	static char text[LINE_SIZE];
	static size_t filled;
	ssize_t length = read(link_fd, text + filled, sizeof(text) - filled);

	if (length <= 0)
		return false;
	filled += length;
	for (char *end; (end = memchr(text, '\n', filled)); memmove(text, end + 1, filled)) {
		*end = '\0';
		obey(text);
		filled -= end + 1 - text;
	}
	return true;
}

static void follow_command(void)
{
	int status;

	if (waitpid(command, &status, WNOHANG | WUNTRACED) <= 0)
		return;
	pass_output(LAST_OUTPUT);
	if (WIFSTOPPED(status))
		return send_frame(STOPPED, NULL, 0);
	command = 0;
	/* The keeper's exit hangs up the foreground group, and the command's background processes are in it.
	 */
	tcsetpgrp(slave, getpgrp());
	send_frame(EXITED, &(uint8_t){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)}, 1);
}

/* A signal that was sent to the command's parent is passed on, as `run` would in that place. */
static void take_signal(int signals)
{
	struct signalfd_siginfo signal;

	if (read(signals, &signal, sizeof(signal)) < 0 || !command)
		return;
	if (signal.ssi_signo == SIGCHLD)
		follow_command();
	else if (signal.ssi_code == SI_USER)
		kill(command, signal.ssi_signo);
}

static void hang_up(void)
{
	pid_t foreground = tcgetpgrp(master);

	close(master);
	master = -1;
	if (command && foreground > 0) {
		killpg(foreground, SIGHUP);
		killpg(foreground, SIGCONT);
	}
}

/* Drops what background processes still write, so that none of them fails for it. */
static void outlast_writers(void)
{
	char bytes[CHUNK];

	close(slave);
	if (poll(&(struct pollfd){master}, 1, 0) || chdir("/") || fork())
		return;
	dup2(master, STDIN_FILENO);
	closefrom(STDOUT_FILENO);
	fcntl(STDIN_FILENO, F_SETFL, 0);
	while (read(STDIN_FILENO, bytes, sizeof(bytes)) > 0)
		continue;
}

static _Noreturn void keep(int keys, int signals)
{
	char typed[CHUNK];
	ssize_t at = 0, end = 0;

	for (;;) {
		struct pollfd sources[] = {{link_fd, POLLIN},
					   {signals, POLLIN},
					   {command ? master : -1, POLLIN | (at < end ? POLLOUT : 0)},
					   {master < 0 ? -1 : keys, at < end ? POLLRDHUP : POLLIN}};

		poll(sources, 4, -1);
		if (sources[0].revents && !take_orders())
			break;
		if (sources[1].revents)
			take_signal(signals);
		if (sources[2].revents & POLLIN && command)
			pass_output(1);
		if (sources[2].revents & POLLOUT) {
			ssize_t written = write(master, typed + at, end - at);

			at += written > 0 ? written : 0;
		}
		if (sources[3].revents) {
			at = 0;
			if ((end = read(keys, typed, sizeof(typed))) <= 0)
				hang_up();
		}
	}
	if (taken)
		dprintf(STDIN_FILENO, "%s", undo);
	give_back();
	if (command)
		hang_up();
	else if (master >= 0)
		outlast_writers();
	_exit(0);
}

/* Points the standard streams that are the user's terminal at the new one, and the variables that name it. */
static void move_in(void)
{
	static const char *const variables[] = {"GPG_TTY", "SSH_TTY", "TTY"};
	struct stat outer, other;

	fstat(STDIN_FILENO, &outer);
	for (size_t i = 0; i < sizeof(variables) / sizeof(*variables); i++)
		if (getenv(variables[i]) && !stat(getenv(variables[i]), &other) &&
		    other.st_rdev == outer.st_rdev)
			setenv(variables[i], ttyname(slave) ?: "/dev/tty", 1);
	/* A terminal under another name, such as /dev/tty, is moved too: the session must hold none. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (isatty(fd))
			dup2(slave, fd);
}

void enter_own_terminal(int channel, int link, int keys)
{
	struct termios settings;
	struct winsize size;
	sigset_t all, before;

	if (tcgetattr(STDIN_FILENO, &settings) || ioctl(STDIN_FILENO, TIOCGWINSZ, &size) ||
	    openpty(&master, &slave, NULL, &settings, &size) || setsid() < 0 || ioctl(slave, TIOCSCTTY, 0))
		err(EXIT_SETUP, "cannot make a terminal for the command (--no-prompt does without one)");
	/* The keeper goes when `run` does, and not before: it has the user's terminal to put right. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	if ((command = fork()) < 0)
		err(EXIT_SETUP, "cannot start the command");
	if (command) {
		close(channel);
		link_fd = link;
		fcntl(master, F_SETFL, O_NONBLOCK);
		sigdelset(&all, SIGPIPE);
		keep(keys, signalfd(-1, &all, 0));
	}
	if (setpgid(0, 0) || tcsetpgrp(slave, getpid()))
		err(EXIT_SETUP, "cannot give the command its terminal");
	move_in();
	close(master);
	close(slave);
	close(link);
	close(keys);
	sigprocmask(SIG_SETMASK, &before, NULL);
}
