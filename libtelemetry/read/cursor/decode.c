#include "decode.h"

#include <string.h>

#include "../decode/catalog.h"
#include "../decode/records.h"

static bool split_texts(const struct shm_field *raw, struct arena *arena, telem_field *field)
{
    const char *bytes = (const char *)raw->data;

    for (size_t i = 0; i < raw->count; i++)
        field->count += !bytes[i];

    const char **texts = (const char **)arena_alloc(arena, field->count, sizeof(*texts));
    if (!texts)
        return false;
    for (size_t i = 0; i < field->count; i++, bytes += strlen(bytes) + 1)
        texts[i] = bytes;
    field->as.texts = texts;
    return true;
}

static bool decode_value(struct segment *segment, const struct shm_field *raw, struct arena *arena,
                         telem_field *field)
{
    static const telem_field_type types[] = {
        [SHM_FIELD_UINT] = TELEM_FIELD_UINT,     [SHM_FIELD_INT] = TELEM_FIELD_INT,
        [SHM_FIELD_DOUBLE] = TELEM_FIELD_DOUBLE, [SHM_FIELD_BOOL] = TELEM_FIELD_BOOL,
        [SHM_FIELD_TEXT] = TELEM_FIELD_TEXT,     [SHM_FIELD_UINTS] = TELEM_FIELD_UINTS,
        [SHM_FIELD_TEXTS] = TELEM_FIELD_TEXTS,   [SHM_FIELD_NAME] = TELEM_FIELD_TEXT,
    };

    field->type = types[raw->type];
    switch (raw->type) {
    case SHM_FIELD_BOOL:
        field->as.flag = *raw->data != 0;
        return true;
    case SHM_FIELD_TEXT:
        field->as.text = (const char *)raw->data;
        return true;
    case SHM_FIELD_UINTS:
        field->count = raw->count;
        field->as.uints = raw->data;
        return true;
    case SHM_FIELD_TEXTS:
        return split_texts(raw, arena, field);
    case SHM_FIELD_NAME:
        if (!(shm_ref)*raw->data)
            return !segment_damaged(segment, "a field is malformed");
        return catalog_string(segment, (shm_ref)*raw->data, &field->as.text);
    default:
        field->as.uint = *raw->data;
        return true;
    }
}

static bool decode_fields(struct segment *segment, const uint64_t *first, const uint64_t *end,
                          struct arena *arena, telem_record *record)
{
    struct shm_field raw;
    size_t count = 0;

    for (const uint64_t *at = first; at < end; count++) {
        if (!shm_field_read(&at, end, &raw))
            return !segment_damaged(segment, "a field is malformed");
    }

    telem_field *fields = arena_alloc(arena, count, sizeof(*fields));
    if (!fields)
        return false;
    record->fields = fields;
    for (const uint64_t *at = first; shm_field_read(&at, end, &raw);) {
        telem_field field = {.key = shm_key_name(raw.key)};

        if ((raw.key >= SHM_FIRST_STRING_KEY && !catalog_string(segment, raw.key, &field.key)) ||
            !decode_value(segment, &raw, arena, &field))
            return false;
        if (field.key)
            fields[record->field_count++] = field;
    }
    return true;
}

static bool name_after_timer(struct segment *segment, uint32_t id, telem_record *record)
{
    const struct entry *timer = catalog_entry(segment, id, TELEM_KIND_TIMER);

    if (!timer)
        return false;
    record->name = timer->name;
    record->labels = timer->labels;
    record->label_count = timer->description->label_count;
    return true;
}

static bool name_mark(struct segment *segment, uint32_t timer, telem_record *record)
{
    const telem_field *label = telem_record_field(record, shm_key_name(SHM_KEY_LABEL));

    record->fields = NULL;
    record->field_count = 0;
    if (label && label->type == TELEM_FIELD_TEXT)
        record->name = label->as.text;
    return record->name || !timer || name_after_timer(segment, timer, record);
}

/* The label, which comes first, is its name rather than a field. */
static void name_stream_event(telem_record *record)
{
    const telem_field *label = telem_record_field(record, shm_key_name(SHM_KEY_LABEL));

    if (label && label == record->fields && label->type == TELEM_FIELD_TEXT) {
        record->name = label->as.text;
        record->fields++;
        record->field_count--;
    }
}

static bool decode_launch(struct segment *segment, const uint64_t *words, size_t length,
                          struct arena *arena, telem_record *record)
{
    telem_launch_record *launch = arena_alloc(arena, 1, sizeof(*launch));

    if (!launch || !launch_decode(segment, words, length, arena, launch))
        return false;
    record->launch = launch;
    record->name = launch->kernel;
    record->labels = launch->labels;
    record->label_count = launch->label_count;
    return true;
}

bool record_decode(struct segment *segment, const uint64_t *words, size_t length,
                   struct arena *arena, telem_record *record)
{
    static const telem_record_type types[] = {
        [SHM_RECORD_LAUNCH] = TELEM_RECORD_LAUNCH,
        [SHM_RECORD_SPAN] = TELEM_RECORD_SPAN,
        [SHM_RECORD_MARK] = TELEM_RECORD_MARK,
        [SHM_RECORD_OP] = TELEM_RECORD_OP,
        [SHM_RECORD_TENSOR] = TELEM_RECORD_TENSOR,
        [SHM_RECORD_ALLOC] = TELEM_RECORD_ALLOC,
        [SHM_RECORD_FREE] = TELEM_RECORD_FREE,
        [SHM_RECORD_DEVICE_INTERVAL] = TELEM_RECORD_DEVICE_INTERVAL,
        [SHM_RECORD_DEVICE_MEMORY] = TELEM_RECORD_DEVICE_MEMORY,
        [SHM_RECORD_CUSTOM] = TELEM_RECORD_CUSTOM,
        [SHM_RECORD_THREAD] = TELEM_RECORD_MARK,
        [SHM_RECORD_STREAM_EVENT] = TELEM_RECORD_STREAM_EVENT,
    };
    const uint64_t *trailer = &words[length - 1];
    unsigned type = shm_trailer_type(*trailer);
    unsigned flags = shm_trailer_flags(*trailer);
    unsigned kind = flags & SHM_RECORD_KIND_MASK;
    uint32_t subject = shm_trailer_subject(*trailer);

    record->type = types[type];
    if (type == SHM_RECORD_LAUNCH)
        return decode_launch(segment, words, length, arena, record);
    record->kind = kind <= TELEM_SPAN_MODULE ? (telem_span_kind)kind : TELEM_SPAN_FUNCTION;
    record->detached = flags & SHM_RECORD_DETACHED;
    record->changed = flags & SHM_RECORD_CHANGED;
    if (type == SHM_RECORD_SPAN)
        return name_after_timer(segment, subject, record);
    if (!decode_fields(segment, words + SHM_HEAD_WORDS, trailer, arena, record))
        return false;
    if (record->type == TELEM_RECORD_MARK)
        return name_mark(segment, subject, record);
    if (type == SHM_RECORD_STREAM_EVENT)
        name_stream_event(record);
    return !record_has_name(type) || catalog_string(segment, subject, &record->name);
}

void record_complete(telem_record *record, const struct source *source, const uint64_t *words)
{
    const struct source_session *session =
        source_session(source, shm_origin_session(words[SHM_AT_ORIGIN]));

    record->tid = shm_origin_tid(words[SHM_AT_ORIGIN]);
    record->time_ns = words[SHM_AT_TIME] + source->shift_ns;
    record->duration_ns = words[SHM_AT_DURATION];
    record->parent = words[SHM_AT_PARENT];
    if (!record->launch && !record->submission)
        record->id = words[SHM_AT_ID];
    if (!session)
        return;
    record->session = session->number - source->first_session + 1;
    record->session_label = session->label;
    record->session_ns =
        words[SHM_AT_TIME] > session->start_ns ? words[SHM_AT_TIME] - session->start_ns : 0;
}

const telem_field *telem_record_field(const telem_record *record, const char *key)
{
    for (size_t i = 0; i < record->field_count; i++) {
        if (strcmp(record->fields[i].key, key) == 0)
            return &record->fields[i];
    }
    return NULL;
}
