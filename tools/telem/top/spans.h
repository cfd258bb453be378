/* The tree of spans in a frame. */
#ifndef TOP_SPANS_H
#define TOP_SPANS_H

#include "report/span_tree.h"
#include "text/style.h"

void top_span_tree(struct text *out, const struct style *style, const struct span_tree *tree);

/* A span of the tree of `figures`, and the spans, kernels, counters and lines inside it. */
void top_span_contents(struct text *out, const struct style *style, const telem_snapshot *figures,
                       const struct span_node *node);

#endif
