/* The gate's half of bpf/hooks/held_calls.h. */
#include "held_calls.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "decision.h"
#include "seccomp_abi.h"

enum {
	/* Each takes a worker, and the session's other calls need some. */
	MAX_HELD = 8,
	LOOK_EVERY_US = 20000,
};

bool await_approval(struct caller *caller, atomic_int *held)
{
	struct question question = {.kind = ASK_HELD, .tid = caller->tid, .held_ns = caller->held_ns};

	if (!caller->held_ns)
		return false;
	caller->held_ns = 0;
	int answer = ++*held > MAX_HELD ? ANSWER_REFUSE : ANSWER_HOLD;

	while (answer == ANSWER_HOLD &&
	       !ioctl(caller->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &caller->notification)) {
		usleep(LOOK_EVERY_US);
		answer = ask(&question);
	}
	--*held;
	return answer == ANSWER_ALLOW;
}
