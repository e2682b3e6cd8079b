/* Destroys the TCP sockets whose segments were refused, with all that they still have to send. */
#pragma once

/* Descriptors of the map `cut_sockets` and, unless they are -1, of the map `sockets` and of `judge_unsent`.
 */
struct cutter {
	int cut, tags, judge;
};

/*
 * Has the unsent bytes of this network namespace's sockets judged, and then empties the map of cut sockets.
 * Returns 0, or an errno and leaves the failed entries.
 */
int destroy_cut_sockets(struct cutter cutter);
