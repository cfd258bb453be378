/* Records of the caller's own kind. */
#include <telemetry/records.h>

#include "lane.h"
#include "spans.h"
#include "start.h"

static void write_field(struct writer *writer, const telem_field *field)
{
    shm_ref key = writer_intern(writer, field->key);

    switch (field->type) {
    case TELEM_FIELD_UINT:
        writer_scalar(writer, key, SHM_FIELD_UINT, field->as.uint);
        break;
    case TELEM_FIELD_INT:
        writer_scalar(writer, key, SHM_FIELD_INT, field->as.uint);
        break;
    case TELEM_FIELD_DOUBLE:
        writer_scalar(writer, key, SHM_FIELD_DOUBLE, field->as.uint);
        break;
    case TELEM_FIELD_BOOL:
        writer_scalar(writer, key, SHM_FIELD_BOOL, field->as.flag);
        break;
    case TELEM_FIELD_TEXT:
        writer_text(writer, key, field->as.text);
        break;
    case TELEM_FIELD_UINTS:
        writer_uints(writer, key, field->as.uints, field->count);
        break;
    case TELEM_FIELD_TEXTS:
        writer_texts(writer, key, field->as.texts, field->count);
        break;
    default:
        writer_refuse(writer, SHM_ERROR_BAD_ARGUMENT);
    }
}

static bool write_custom(struct writer *writer, const char *kind, const telem_field *fields,
                         size_t field_count, unsigned flags, telem_effect effect)
{
    shm_ref subject = writer_intern(writer, kind);

    if (!fields && field_count) {
        writer_refuse(writer, SHM_ERROR_BAD_ARGUMENT);
        return false;
    }
    for (size_t i = 0; i < field_count && !writer->refused; i++)
        write_field(writer, &fields[i]);
    if (effect == TELEM_CHANGED)
        flags |= SHM_RECORD_CHANGED;
    if (!writer_commit(writer, SHM_RECORD_CUSTOM, flags, subject))
        return false;
    if (effect == TELEM_CHANGED)
        process_set_flag(writer->thread->process, SHM_FLAG_CHANGED);
    return true;
}

bool telem_custom_record(const char *kind, const telem_field *fields, size_t field_count,
                         telem_effect effect)
{
    struct process *process = process_running();
    struct writer writer;

    return process && writer_begin(&writer, process, thread_with_lane(process)) &&
           write_custom(&writer, kind, fields, field_count, 0, effect);
}

bool telem_span_close(telem_span *span, const char *kind, const telem_field *fields,
                      size_t field_count, telem_effect effect)
{
    struct ending ending;
    struct writer writer;

    if (!span || !span->id || !spans_prepare_end(&ending, span, thread_now_ns()))
        return false;

    bool written = writer_begin(&writer, ending.process, ending.thread);

    if (written) {
        writer.head = ending.head;
        written = write_custom(&writer, kind, fields, field_count, ending.flags, effect);
    }
    spans_finish(&ending);
    return written;
}
