/* Destroys the TCP sockets whose segments were refused, with all that they still have to send. */
#pragma once

/* Takes the map `cut_sockets`, and empties it. Returns 0, or an errno and leaves the failed entries. */
int destroy_cut_sockets(int map);
