#include "arrivals.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "thread.h"

static int watcher = -1;
static bool (*tell)(int folder, const char *name);

static void *follow(void *unused)
{
	char events[16 << 10] __attribute__((aligned(__alignof__(struct inotify_event))));
	ssize_t size;

	while ((size = read(watcher, events, sizeof(events))) > 0 || errno == EINTR)
		for (ssize_t at = 0; at < size;) {
			const struct inotify_event *event = (void *)&events[at];

			if (event->len && !tell(event->wd, event->name))
				inotify_rm_watch(watcher, event->wd);
			at += sizeof(*event) + event->len;
		}
	return NULL;
}

void follow_arrivals(bool (*arrived)(int folder, const char *name))
{
	tell = arrived;
	if ((watcher = inotify_init1(IN_CLOEXEC)) >= 0)
		start_thread(follow, NULL);
}

int watch_folder_of(const char *path)
{
	char copy[PATH_MAX];
	struct stat status;

	if (lstat(path, &status) || !S_ISREG(status.st_mode))
		return 0;
	snprintf(copy, sizeof(copy), "%s", path);
	int folder = inotify_add_watch(watcher, dirname(copy), IN_CREATE | IN_MOVED_TO | IN_ONLYDIR);

	return folder > 0 ? folder : 0;
}
