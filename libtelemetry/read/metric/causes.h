/* What each cause of loss does to the figures. docs/incomplete.md has the same list. */
#ifndef READ_METRIC_CAUSES_H
#define READ_METRIC_CAUSES_H

enum harm {
    HARM_NONE,    /* the totals stay exact */
    HARM_WINDOW,  /* the window in which it is counted may be too low */
    HARM_LASTING, /* so may every later one, if what was refused goes on unrecorded and uncounted */
};

/* HARM_WINDOW for a cause that this version does not know. */
enum harm cause_harm(const char *name);

#endif
