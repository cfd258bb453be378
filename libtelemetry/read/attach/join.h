/* Makes one job of saved copies. */
#ifndef READ_ATTACH_JOIN_H
#define READ_ATTACH_JOIN_H

#include "reader.h"

/*
 * Marks the images that newer ones have outdated. If the others are of several copies, it gives
 * them one job and one time line, and fills in their `joined`. None may be set aside. False with no
 * memory.
 */
bool join_copies(telem_reader *reader);

#endif
