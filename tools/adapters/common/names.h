/* Fitting programs' names into the library's limit. */
#ifndef ADAPTERS_COMMON_NAMES_H
#define ADAPTERS_COMMON_NAMES_H

#include <telemetry/types.h>

enum { NAME_SIZE = TELEM_MAX_STRING + 1 };

/*
 * `name` itself if it fits; else, in `shortened`, its beginning and a hash of the whole, so that
 * names that differ only past the limit stay distinct.
 */
const char *name_fit(const char *name, char shortened[NAME_SIZE]);

#endif
