#include "shm/stack.h"

#include <string.h>

#include "shm/record.h"

static void read_label(const uint64_t *labels, uint64_t place, char *label)
{
    uint64_t first = place >> 32;
    uint32_t bytes = (uint32_t)place;

    if (bytes > SHM_MAX_STRING || first + shm_words(bytes) > SHM_LABEL_WORDS)
        return;
    for (size_t i = 0; i < shm_words(bytes); i++) {
        /* Acquire: the second id must not be older than a word that was read. */
        uint64_t word = load_acquire(&labels[first + i]);

        memcpy(label + i * SHM_WORD, &word, SHM_WORD);
    }
    label[bytes] = '\0';
}

bool shm_slot_read(const struct shm_slot *slot, const uint64_t *labels, struct shm_slot *copy,
                   char *label)
{
    /* Acquire: the fields must not be older than the id. */
    copy->id = load_acquire(&slot->id);
    if (!copy->id)
        return false;
    /* Acquire: the second id must not be older than the fields, or reuse would go unseen. */
    copy->start_ns = load_acquire(&slot->start_ns);
    copy->trailer = load_acquire(&slot->trailer);
    copy->label = load_acquire(&slot->label);
    label[0] = '\0';
    if (shm_trailer_type(copy->trailer) == SHM_RECORD_MARK && (uint32_t)copy->label) {
        if (!labels)
            return false;
        read_label(labels, copy->label, label);
    }
    return load_relaxed(&slot->id) == copy->id;
}
