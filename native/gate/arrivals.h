/* Tells of each name that appears in a watched folder, by creation or by a rename. */
#pragma once

#include <stdbool.h>

/* Calls `arrived` on a thread of its own. If that returns false, the folder is watched no longer. */
void follow_arrivals(bool (*arrived)(int folder, const char *name));

/* Returns the number by which `arrived` knows the folder; 0 if the path is no regular file's, or on failure.
 */
int watch_folder_of(const char *path);
