/*
 * The gate: `launch` starts a command, `serve` holds what must outlive the daemon, `tell` gives reasons, and
 * `cut` destroys the sockets in the map that is its standard input. With `--unsent` it first has unsent bytes
 * judged, by the tags and the program in descriptors 3 and 4.
 */
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cut_sockets.h"
#include "launch.h"
#include "serve.h"
#include "reason_writer.h"

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "launch"))
		launch(argc - 1, argv + 1);
	if (argc == 3 && !strcmp(argv[1], "serve"))
		serve(argv[2]);
	if (argc == 2 && !strcmp(argv[1], "tell"))
		tell();
	if (argc > 1 && !strcmp(argv[1], "cut")) {
		bool judges = argc > 2 && !strcmp(argv[2], "--unsent");
		int error =
			destroy_cut_sockets((struct cutter){STDIN_FILENO, judges ? 3 : -1, judges ? 4 : -1});

		if (error)
			errx(1, "cannot destroy a socket: %s", strerror(error));
		return 0;
	}
	fputs("usage: gate launch [--filter [--restart]] [--terminal] [--user UID:GID[:GROUP,...]] --channel "
	      "FD -- "
	      "COMMAND...\n"
	      "       gate serve STATE_DIR\n"
	      "       gate tell\n"
	      "       gate cut [--unsent]\n",
	      stderr);
	return 2;
}
