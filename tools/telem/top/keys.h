/* What the keys do. */
#ifndef TOP_KEYS_H
#define TOP_KEYS_H

#include "top/view.h"
#include "top/watch.h"

extern const char keys_help[];

/* `key` is from getch(), and `page` the lines of a page. Returns false to quit. */
bool keys_press(struct view *view, struct watch *watch, int key, size_t page);

#endif
