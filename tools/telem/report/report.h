/* Where time and memory went, from the totals and, for what has none, from the rings. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "model/verdict.h"
#include "report/busy.h"
#include "report/shapes.h"
#include "report/span_tree.h"
#include "report/storages.h"

/* Which figures loss has made inexact. */
struct report_partial {
    bool spans;
    bool span_details; /* marks, and the bytes that come from records */
    bool ops;
    bool kernels;
    bool peaks;
    bool unmatched_frees;
    bool busy;
};

/* A span that is still open, and the line of Python that began it. */
struct open_site {
    uint64_t rank;
    uint32_t pid;
    uint64_t elapsed_ns;
    const char *site;
    const char *span;
    char texts[]; /* those two */
};

struct report {
    struct list processes;  /* the reader's, but for pasts */
    telem_snapshot *totals; /* of them all */
    struct list open_sites; /* of struct open_site */
    bool died_in_a_span;
    bool late_launches;  /* the rings placed those of some process */
    bool lacks_rows;     /* some process has timers and no rows */
    struct list devices; /* of struct device_load */
    const char *window;
    uint64_t records;
    uint64_t lost_records;
    uint64_t lost_launches;
    struct report_partial partial;
    struct verdicts verdicts;
    struct span_tree spans;
    struct shapes ops;
    struct shapes kernels;
    struct storages memory;
    struct busy busy;
};

/* Returns 0 or -errno. Free the report either way, and before the reader. */
int report_make_window(struct report *report, telem_reader *reader, const char *window,
                       telem_error *error);

/* Over the processes' whole lives. */
static inline int report_make(struct report *report, telem_reader *reader, telem_error *error)
{
    return report_make_window(report, reader, NULL, error);
}

void report_free(struct report *report);

#endif
