#include "gate/spelling.h"

#include <inttypes.h>

#include "text/names.h"

/* A shape is spelt as a rule takes it. A whole path says more than a rule's `in` can. */
void spell_figure_or_row(struct text *out, const struct figure *figure, const telem_row *row,
                         telem_by by)
{
    figure_spell(out, figure);
    if (row && !row->shape_count) {
        text_add_char(out, ' ');
        name_row(out, row, by);
    } else if (row) {
        bool has_labels = figure->label_count || figure->precision;

        out->length -= strlen(has_labels ? "})" : ")");
        for (size_t i = 0; i < row->shape_count; i++) {
            text_add_char(out, i || has_labels ? ',' : '{');
            figure_spell_name(out, row->shape[i].key);
            text_format(out, "=%" PRIu64, row->shape[i].value);
        }
        text_add(out, "})");
    }
}
