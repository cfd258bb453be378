/* What lay inside one span of a tree, from the rows of the snapshot that the tree was made of. */
#ifndef REPORT_SPAN_CONTENTS_H
#define REPORT_SPAN_CONTENTS_H

#include "model/figures.h"
#include "report/span_tree.h"

enum span_content { SPAN_KERNELS, SPAN_COUNTERS, SPAN_LINES, SPAN_CONTENTS };

/* A metric's part in the span and its children; of SPAN_LINES, that of one line. */
struct span_part {
    struct figures figures;
    const char *site;
};

/* Of struct span_part, the largest first. Release it with list_free_all(). */
struct list span_contents(const telem_snapshot *snapshot, const struct span_node *node,
                          enum span_content content);

#endif
