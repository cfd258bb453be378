#include "writer.h"

#include <endian.h>
#include <string.h>

#include "intern.h"
#include "rings.h"

bool writer_begin(struct writer *writer, struct process *process, struct thread *thread)
{
    size_t room = thread ? rings_room(&thread->records) : 0;

    if (unlikely(room <= SHM_HEAD_WORDS) && thread &&
        rings_make_room(thread, &thread->records, SHM_HEAD_WORDS + 1))
        room = rings_room(&thread->records);
    if (room <= SHM_HEAD_WORDS) {
        add_relaxed(&process->header->dropped_records, 1);
        return false;
    }
    *writer = (struct writer){
        .head = {SHM_UNKNOWN, thread_origin(thread), thread_span(thread), SHM_UNKNOWN, 0},
        .thread = thread,
        .draft = rings_draft(&thread->records),
        .length = SHM_HEAD_WORDS,
        .room = room,
    };
    return true;
}

void writer_refuse(struct writer *writer, enum shm_error cause)
{
    if (!writer->refused)
        process_error(writer->thread->process, cause);
    writer->refused = true;
}

static COLD void make_room(struct writer *writer, size_t words)
{
    struct thread *thread = writer->thread;

    if (writer->refused)
        return;
    if (words >= SHM_LONGEST_RECORD - writer->length) {
        writer_refuse(writer, SHM_ERROR_RECORD_TOO_LONG);
    } else if (rings_make_room(thread, &thread->records, writer->length + words + 1)) {
        writer->draft = rings_draft(&thread->records);
        writer->room = rings_room(&thread->records);
    } else {
        add_relaxed(&thread->header->dropped_records, 1);
        writer->refused = true;
    }
}

static inline bool has_room(struct writer *writer, size_t words)
{
    if (unlikely(words >= writer->room - writer->length))
        make_room(writer, words);
    return !writer->refused;
}

void writer_word(struct writer *writer, uint64_t word)
{
    if (has_room(writer, 1))
        shm_ring_put(&writer->draft.body[writer->length++], word);
}

void writer_scalar(struct writer *writer, uint32_t key, enum shm_field_type type, uint64_t word)
{
    if (has_room(writer, 2)) {
        uint64_t *words = writer->draft.body + writer->length;

        writer->length += 2;
        shm_ring_put(&words[0], shm_tag(key, type, 0));
        shm_ring_put(&words[1], word);
    }
}

void writer_size(struct writer *writer, uint32_t key, uint64_t size)
{
    if (size != TELEM_UNKNOWN)
        writer_scalar(writer, key, SHM_FIELD_UINT, size);
}

shm_ref writer_intern(struct writer *writer, const char *name)
{
    shm_ref ref = 0;

    if (!name)
        writer_refuse(writer, SHM_ERROR_BAD_ARGUMENT);
    else if (!writer->refused && !(ref = intern(writer->thread->process, name)))
        writer->refused = true;
    return ref;
}

void writer_name(struct writer *writer, uint32_t key, const char *name)
{
    if (name)
        writer_scalar(writer, key, SHM_FIELD_NAME, writer_intern(writer, name));
}

/* A list is absent if it is NULL and empty. */
static bool list_is_present(struct writer *writer, const void *list, size_t count)
{
    if (!list && count)
        writer_refuse(writer, SHM_ERROR_BAD_ARGUMENT);
    return list != NULL;
}

void writer_uints(struct writer *writer, uint32_t key, const uint64_t *list, size_t count)
{
    if (!list_is_present(writer, list, count))
        return;
    writer_word(writer, shm_tag(key, SHM_FIELD_UINTS, count));
    if (has_room(writer, count)) {
        shm_ring_put_all(writer->draft.body + writer->length, list, count);
        writer->length += count;
    }
}

static void put_texts(struct writer *writer, uint32_t key, enum shm_field_type type,
                      const char *const *list, size_t count)
{
    size_t tag_at = writer->length;
    size_t bytes = 0;
    uint64_t word = 0;

    writer_word(writer, 0);
    for (size_t i = 0; i < count && !writer->refused; i++) {
        size_t length = list[i] ? strnlen(list[i], TELEM_MAX_STRING + 1) : 0;

        if (!list[i] || length > TELEM_MAX_STRING) {
            writer_refuse(writer, list[i] ? SHM_ERROR_NAME_TOO_LONG : SHM_ERROR_BAD_ARGUMENT);
            return;
        }

        size_t at = 0;

        for (uint64_t whole; bytes % SHM_WORD == 0 && at + SHM_WORD <= length; at += SHM_WORD) {
            memcpy(&whole, list[i] + at, SHM_WORD);
            writer_word(writer, whole);
            bytes += SHM_WORD;
        }
        for (; at <= length; at++) {
            word |= (uint64_t)(unsigned char)list[i][at] << (bytes % SHM_WORD * CHAR_BIT);
            if (++bytes % SHM_WORD == 0) {
                writer_word(writer, htole64(word));
                word = 0;
            }
        }
    }
    if (bytes % SHM_WORD)
        writer_word(writer, htole64(word));
    if (!writer->refused)
        shm_ring_put(&writer->draft.body[tag_at], shm_tag(key, type, bytes));
}

void writer_text(struct writer *writer, uint32_t key, const char *text)
{
    if (text)
        put_texts(writer, key, SHM_FIELD_TEXT, &text, 1);
}

void writer_texts(struct writer *writer, uint32_t key, const char *const *list, size_t count)
{
    if (list_is_present(writer, list, count))
        put_texts(writer, key, SHM_FIELD_TEXTS, list, count);
}

bool writer_commit(struct writer *writer, enum shm_record_type type, unsigned flags,
                   uint32_t subject)
{
    struct thread *thread = writer->thread;
    struct head *head = &writer->head;
    size_t length = writer->length + 1;

    if (writer->refused)
        return false;
    if (head->time_ns == SHM_UNKNOWN)
        head->time_ns = clock_since(head->duration_ns == SHM_UNKNOWN ? 0 : head->duration_ns,
                                    clock_now(&thread->clock));
    shm_ring_put(&writer->draft.body[SHM_AT_TIME], head->time_ns);
    shm_ring_put(&writer->draft.body[SHM_AT_ORIGIN], head->origin);
    shm_ring_put(&writer->draft.body[SHM_AT_PARENT], head->parent);
    shm_ring_put(&writer->draft.body[SHM_AT_DURATION], head->duration_ns);
    shm_ring_put(&writer->draft.body[SHM_AT_ID], head->id);
    rings_commit(&thread->records, writer->draft, shm_trailer(type, flags, subject, length));
    return true;
}
