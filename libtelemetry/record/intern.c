#include "intern.h"

#include <string.h>

#include "space.h"
#include "table.h"

struct string {
    struct entry entry;
    uint64_t place; /* generation << 32 | reference: a fork has to place it again */
};

static shm_ref placed(const struct process *process, const struct string *string)
{
    /* Acquire: the bytes must not trail a record that refers to them. */
    uint64_t place = string ? load_acquire(&string->place) : 0;

    return place >> 32 == process->generation ? (shm_ref)place : 0;
}

shm_ref intern_copy(struct process *process, const char *text)
{
    size_t length = strnlen(text, SHM_MAX_STRING);
    struct shm_string *string = space_alloc(process, sizeof *string + length + 1, SHM_WORD);

    if (!string) {
        space_refuse_names(process);
        return 0;
    }
    string->length = (uint32_t)length;
    memcpy(string->bytes, text, length);
    return space_ref(process, string);
}

shm_ref intern_locked(struct process *process, const char *text)
{
    struct key key = {TABLE_STRING, 1, &text, 0};

    if (!table_hash(process, &key))
        return 0;

    struct string *string = table_find(&key);
    shm_ref ref = placed(process, string);

    if (ref || !(ref = intern_copy(process, text)))
        return ref;
    if (!string) {
        if (!(string = table_make(process, &key, sizeof *string)))
            return ref;
        table_add(&string->entry);
    }
    /* Release: see placed(). */
    store_release(&string->place, (uint64_t)process->generation << 32 | ref);
    return ref;
}

shm_ref intern(struct process *process, const char *text)
{
    struct key key = {TABLE_STRING, 1, &text, 0};

    if (!table_hash(process, &key))
        return 0;

    shm_ref ref = placed(process, table_find(&key));

    if (!ref &&
        (load_relaxed(&process->refusal) == SHM_ERROR_TOO_MANY_METRICS ||
         !space_refuses_names(process)) &&
        process_lock(process)) {
        ref = intern_locked(process, text);
        process_unlock(process);
    }
    return ref;
}
