#include "stderr_note.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The one kind of file that is written to: where Claude Code collects the output of a command. */
static bool is_task_output(int stream, pid_t pid, __u64 inode)
{
	char path[32], name[PATH_MAX] = "";
	struct stat file, process;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", stream);
	if (readlink(path, name, sizeof(name) - 1) < 0 || fnmatch("/*claude-[0-9]*/tasks/*.output", name, 0))
		return false;
	snprintf(path, sizeof(path), "/proc/%d", pid);
	return fcntl(stream, F_GETFL) & O_APPEND && !fstat(stream, &file) && !stat(path, &process) &&
	       S_ISREG(file.st_mode) && !(file.st_mode & (S_ISUID | S_ISGID)) && file.st_ino == inode &&
	       file.st_uid == process.st_uid;
}

/* The descriptor's flags are the command's too, so a pipe or terminal is opened anew, non-blocking. */
static void offer(int stream, __u64 inode, const char *text)
{
	int type = 0;
	bool reopens = fcntl(stream, F_GETPIPE_SZ) > 0 || isatty(stream);
	struct stat status;
	char path[32];

	getsockopt(stream, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof(type)});
	/* Another thread may have replaced the descriptor since the kernel looked. */
	if ((!reopens && type != SOCK_STREAM) || fstat(stream, &status) || status.st_ino != inode)
		return;
	if (!reopens)
		send(stream, text, strlen(text), MSG_DONTWAIT | MSG_NOSIGNAL);
	if (!reopens || (fcntl(stream, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", stream);
	int own = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY);

	dprintf(own, "%s", text);
	close(own);
}

int take_stderr(pid_t pid)
{
	int process = syscall(SYS_pidfd_open, pid, 0);
	int stream = syscall(SYS_pidfd_getfd, process, STDERR_FILENO, 0);

	close(process);
	return stream;
}

void write_note(int stream, pid_t pid, __u64 inode, const char *text)
{
	if (is_task_output(stream, pid, inode))
		dprintf(stream, "%s", text);
	else
		offer(stream, inode, text);
}
