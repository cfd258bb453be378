/* Which line of BASE became which line of NEW. Any edit moves the lines below it. */
#ifndef GATE_MOVED_LINES_H
#define GATE_MOVED_LINES_H

#include <stddef.h>

/* What one line of a file had on each side. */
struct line_amounts {
    long number;
    long double base;
    long double next;
    long double change; /* the result */
};

/*
 * Pairs the sides' lines, which come in ascending order, so that they keep their order and their
 * amounts differ least. A pair's change goes to its line in NEW.
 */
void moved_lines_compare(struct line_amounts *lines, size_t count);

#endif
