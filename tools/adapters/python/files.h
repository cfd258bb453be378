/* Which files are the user's, and what a site calls them. Any thread, without a lock. */
#ifndef ADAPTERS_PYTHON_FILES_H
#define ADAPTERS_PYTHON_FILES_H

#include <limits.h>
#include <stdbool.h>

/* Adds an absolute entry of sys.path. No file in it is the user's if it `is_library`. */
void files_add_root(const char *folder, bool is_library);

/* False if `file`, as a code object names it, is of the standard library or of a framework. */
bool files_shorten(const char *file, char short_name[PATH_MAX]);

#endif
