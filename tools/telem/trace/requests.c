#include "trace/requests.h"

static void spell_span(struct keyed *drawn, const telem_record *record, uint64_t id)
{
    keyed_text(drawn, record->process->id);
    keyed_number(drawn, id);
}

void requests_note(struct keyed *drawn, const telem_record *span, struct drawn_span where)
{
    spell_span(drawn, span, span->id);
    *(struct drawn_span *)keyed_get(drawn, sizeof where, NULL) = where;
}

struct drawn_span *requests_parent(struct keyed *drawn, const telem_record *record)
{
    if (!record->parent || !keyed_count(drawn))
        return NULL;
    spell_span(drawn, record, record->parent);
    return keyed_find(drawn);
}

bool requests_nest(struct drawn_span *parent, struct extent child)
{
    if (child.start < parent->free_from || child.end > parent->end)
        return false;
    parent->free_from = child.end;
    return true;
}
