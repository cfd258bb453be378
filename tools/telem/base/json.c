#include "base/json.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"

void json_fields(struct text *out, const char *key, const telem_field *fields, size_t count)
{
    json_begin(out, key);
    for (size_t i = 0; i < count; i++) {
        const telem_field *field = &fields[i];

        json_key(out, field->key ? field->key : "");
        if (field->type == TELEM_FIELD_UINT)
            text_add_u64(out, field->as.uint);
        else if (field->type == TELEM_FIELD_INT)
            text_format(out, "%" PRId64, field->as.sint);
        else if (field->type == TELEM_FIELD_DOUBLE)
            json_real(out, NULL, field->as.real);
        else if (field->type == TELEM_FIELD_BOOL)
            json_flag(out, NULL, field->as.flag);
        else if (field->type == TELEM_FIELD_TEXT)
            json_quote(out, field->as.text);
        else if (field->type == TELEM_FIELD_UINTS)
            json_uints(out, NULL, field->as.uints, field->count);
        else
            json_texts(out, NULL, field->as.texts, field->count);
    }
    json_end(out);
}

void json_snapshot(struct text *out, const char *key, const telem_snapshot *snapshot)
{
    char *json = memory_or_exit(telem_snapshot_to_json(snapshot, NULL));

    json_raw(out, key, json);
    free(json);
}
