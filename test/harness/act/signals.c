/* Calls that a signal comes in the middle of. No handler here has SA_RESTART. */
#include "act.h"

#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>

#ifdef __aarch64__
#define RESULT_REGISTER regs[0]
#else
#define RESULT_REGISTER gregs[REG_RAX]
#endif

enum {
	/* The signals that each verb waits to see end a wait in the kernel. */
	ENOUGH = 40,
	MAX_ROUNDS = 20000,
	MAX_DELAY_US = 97,
};

static atomic_int interruptions;
static bool handler_opens;

static void signal_after(long microseconds, long interval)
{
	setitimer(ITIMER_REAL, &(struct itimerval){{0, interval}, {0, microseconds}}, NULL);
}

/* A different delay each time, so that the signal meets every stage of the next call. */
static void signal_soon(void)
{
	static atomic_uint turn;

	signal_after(1 + turn++ * 7 % MAX_DELAY_US, 0);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	static __thread bool nested;
	int saved = errno;

	interruptions += ((ucontext_t *)context)->uc_mcontext.RESULT_REGISTER == -EINTR;
	if (handler_opens && !nested) {
		nested = true;
		signal_soon();
		if (close(open("/dev/null", O_WRONLY)))
			abort();
		nested = false;
	}
	errno = saved;
}

static void handle(int number, int flags)
{
	sigaction(number, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | flags},
		  NULL);
}

#define SIGNALLED(call) (signal_soon(), (call) < 0)

/* Each change can succeed only once, so a call that was made twice fails too. */
static bool change_files(void)
{
	char directory[32], file[48], other[48];
	int fd;

	sprintf(directory, "signalled-%d", gettid());
	sprintf(file, "%s/file", directory);
	sprintf(other, "%s/other", directory);
	return SIGNALLED(mkdir(directory, 0700)) ||
	       SIGNALLED(fd = open(file, O_WRONLY | O_CREAT | O_EXCL, 0600)) || close(fd) ||
	       SIGNALLED(chmod(file, 0644)) || SIGNALLED(chown(file, -1, -1)) ||
	       SIGNALLED(truncate(file, 1)) || SIGNALLED(link(file, other)) || SIGNALLED(unlink(file)) ||
	       SIGNALLED(rename(other, file)) || SIGNALLED(symlink("file", other)) ||
	       SIGNALLED(unlink(other)) || SIGNALLED(unlink(file)) || SIGNALLED(rmdir(directory));
}

static bool read_file(void)
{
	int fd;

	return SIGNALLED(fd = open("/etc/passwd", O_RDONLY)) || close(fd);
}

static bool read_secret(void)
{
	return !SIGNALLED(open("secret", O_RDONLY)) || errno != EPERM;
}

/* An exec that worked would take the timer with it, and die of the signal. */
static bool run_missing(void)
{
	return SIGNALLED(execl("/missing", "missing", NULL)) && errno != ENOENT;
}

static bool connect_to(struct sockaddr *address, socklen_t size)
{
	struct sockaddr_storage bound;
	socklen_t bound_size = sizeof(bound);
	int server, client;

	return SIGNALLED(server = socket(address->sa_family, SOCK_STREAM, 0)) ||
	       SIGNALLED(bind(server, address, size)) || listen(server, 1) ||
	       getsockname(server, (struct sockaddr *)&bound, &bound_size) ||
	       SIGNALLED(client = socket(address->sa_family, SOCK_STREAM, 0)) ||
	       SIGNALLED(connect(client, (struct sockaddr *)&bound, bound_size)) ||
	       SIGNALLED(sendmsg(client, &(struct msghdr){.msg_iov = &(struct iovec){"x", 1}, 1}, 0)) ||
	       close(server) || close(client);
}

static bool connect_unix(void)
{
	struct sockaddr_un address = {AF_UNIX, "signalled.sock"};

	return connect_to((struct sockaddr *)&address, sizeof(address)) || unlink(address.sun_path);
}

static bool connect_tcp(void)
{
	struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};

	return connect_to((struct sockaddr *)&address, sizeof(address));
}

static void *repeat(void *round)
{
	for (int i = 0; i < MAX_ROUNDS && (i < ENOUGH || interruptions < ENOUGH); i++)
		if (((bool (*)(void))round)())
			return (void *)(long)errno;
	return NULL;
}

static bool change_files_in_threads(void)
{
	pthread_t threads[3];
	void *failure, *result;

	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, repeat, change_files);
	failure = repeat(change_files);
	for (int i = 0; i < 3; i++)
		if (!pthread_join(threads[i], &result) && result)
			failure = result;
	errno = (long)failure;
	return failure;
}

/* Repeats one kind of work with a signal aimed at each call. Prints whether the signals met any wait. */
VERB(signalled, 1)
{
	static const struct {
		const char *name;
		bool (*round)(void);
	} kinds[] = {{"reads", read_file},   {"refusals", read_secret}, {"changes", change_files},
		     {"execs", run_missing}, {"unix", connect_unix},	{"tcp", connect_tcp}};
	long error = EINVAL;

	handle(SIGALRM, handler_opens ? SA_NODEFER | SA_ONSTACK : 0);
	interruptions = 0;
	if (!strcmp(arg[0], "threads"))
		error = change_files_in_threads() ? errno : 0;
	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++)
		if (!strcmp(arg[0], kinds[i].name))
			error = (long)repeat(kinds[i].round);
	signal_after(0, 0);
	fprintf(out, interruptions >= ENOUGH ? "interrupted" : "undisturbed");
	errno = error;
	return error ? -1 : 0;
}

/* Replaces itself that many times, with a signal aimed at each exec. The new program ignores the signal. */
VERB(signalled_execs, 1)
{
	long left = atol(arg[0]);
	struct itimerspec soon = {.it_value.tv_nsec = 1000 * (1 + left * 7 % MAX_DELAY_US)};
	char next[24];
	timer_t timer;

	if (!left)
		return 0;
	sprintf(next, "%ld", left - 1);
	handle(SIGWINCH, 0);
	if (timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGWINCH}, &timer) ||
	    timer_settime(timer, 0, &soon, NULL))
		return -1;
	return execl("/proc/self/exe", "act", "signalled_execs", next, NULL);
}

/* From now on the handler runs on a stack of its own, opens a file, and is itself interrupted in that. */
VERB(nest_handlers, 0)
{
	static char stack[1 << 17];

	handler_opens = true;
	return sigaltstack(&(stack_t){stack, 0, sizeof(stack)}, NULL);
}

/* Opens a file many times and then a FIFO that has no writer, all from one place, until a signal ends that.
 */
VERB(await_fifo, 1)
{
	int fd = 0;

	if (mkfifo(arg[0], 0600))
		return -1;
	handle(SIGALRM, SA_RESTART);
	for (volatile int left = 200; left >= 0 && fd >= 0; left--) {
		if (left) {
			signal_soon();
		} else {
			handle(SIGALRM, 0);
			signal_after(20000, 20000);
		}
		if ((fd = open(left ? "/etc/passwd" : arg[0], O_RDONLY)) >= 0)
			close(fd);
	}
	signal_after(0, 0);
	return fd;
}

static pid_t start(char **verbs, bool traced)
{
	pid_t child = fork();

	if (child)
		return child;
	if (traced && (ptrace(PTRACE_TRACEME, 0, 0, 0) || raise(SIGTRAP)))
		_exit(2);
	handle(SIGCONT, 0);
	int status = perform(verbs);

	fflush(out);
	_exit(status);
}

static long result_of(int status)
{
	errno = ECHILD;
	return status ? -1 : 0;
}

/* Performs the verbs under a tracer that stops them at every call and signal, as strace does. */
VERB(debugged, REST)
{
	pid_t child = start(arg, true);
	int status = -1;

	while (waitpid(child, &status, 0) > 0 && WIFSTOPPED(status))
		ptrace(PTRACE_SYSCALL, child, 0, WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status));
	return result_of(status);
}

/* Performs the verbs as a shell's job, which fails if it ever stops. */
VERB(job, REST)
{
	int status = -1;

	waitpid(start(arg, false), &status, WUNTRACED | WCONTINUED);
	return result_of(status);
}

/* Performs the verbs as a job that is stopped and continued over and over. */
VERB(suspended, REST)
{
	pid_t child = start(arg, false);
	int status = -1;

	while (!usleep(300) && !kill(child, SIGSTOP) && waitpid(child, &status, WUNTRACED) > 0 &&
	       WIFSTOPPED(status))
		kill(child, SIGCONT);
	return result_of(status);
}
