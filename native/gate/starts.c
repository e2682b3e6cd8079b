#include "starts.h"

#include <fcntl.h>
#include <unistd.h>

#include "decision.h"

struct starts open_starts(void)
{
	return (struct starts){open("/", O_PATH), -1};
}

void close_starts(const struct starts *starts)
{
	close(starts->root);
	close(starts->directory);
}

unsigned compare_starts(const struct starts *starts, pid_t tid, int directory)
{
	struct question question = {.kind = ASK_START,
				    .tid = tid,
				    .value = directory,
				    .subject.fd = starts->directory,
				    .target.fd = starts->root};

	return ask(&question) == ANSWER_ALLOW ? question.value : 0;
}

void keep_directory(struct starts *starts, int fd)
{
	close(starts->directory);
	starts->directory = fd;
}

bool is_kept(const struct starts *starts, int fd)
{
	return fd == starts->root || fd == starts->directory;
}
