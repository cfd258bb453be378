#include "top/spans.h"

#include "report/columns.h"
#include "text/table.h"
#include "top/tables.h"

/* Names are shortened as a set, which for thousands would hold up every frame. */
enum { MOST_PARTS = 100 };

static struct table span_table(const struct style *style)
{
    return table_of(&span_columns, top_is_wide(style) ? VIEW_SPAN | VIEW_BOARD : VIEW_SPAN);
}

void top_span_tree(struct text *out, const struct style *style, const struct span_tree *tree)
{
    struct table table = span_table(style);

    table.heading = "TREE OF SPANS";
    for (size_t i = 0; i < tree->ordered.count; i++)
        table_add_row(&table, tree->ordered.at[i]);
    table_print(out, &table, style);
    table_free(&table);
}

void top_span_contents(struct text *out, const struct style *style, const telem_snapshot *figures,
                       const struct span_node *node)
{
    struct table table = span_table(style);

    table_add_row(&table, node);
    for (const struct span_node *child = node->first_child; child; child = child->next_sibling)
        table_add_row(&table, child);
    table_print(out, &table, style);
    table_free(&table);
    for (enum span_content content = 0; content < SPAN_CONTENTS; content++) {
        struct list parts = span_contents(figures, node, content);

        table = table_of(&span_content_columns[content], 0);
        for (size_t i = 0; i < parts.count && i < MOST_PARTS; i++)
            table_add_row(&table, parts.at[i]);
        if (parts.count > MOST_PARTS)
            table_add_note(&table, "and smaller ones");
        table_finish(out, &table, style);
        list_free_all(&parts);
    }
}
