#include "lane.h"

#include <string.h>

#include "../cursor/decode.h"
#include "../decode/catalog.h"
#include "../decode/lanes.h"
#include "shm/breakdown.h"

bool save_string(struct saving *saving, shm_ref *ref)
{
    const char *text;

    return catalog_string(saving->segment, *ref, &text) &&
           image_add_string(&saving->image, text, ref);
}

static bool save_rows(struct saving *saving, const struct shm_timer_cell *cell,
                      struct shm_timer_cell *copy)
{
    uint64_t owed = shm_histogram_owed(&cell->owed);

    for (unsigned number = 0; number < SHM_ROWS; number++) {
        /* Acquire: a row must not be seen before it is cleared. */
        shm_ref ref = load_acquire(&cell->rows[number]);
        struct shm_row counts;

        if (!ref)
            continue;

        const struct shm_row *row = segment_at(saving->segment, ref, sizeof(*row));
        if (!row || !segment_charge(saving->segment, sizeof(*row)))
            return false;
        for (unsigned i = 0; i < SHM_ROW_BUCKETS; i++)
            counts.counts[i] = shm_row_read(row, ref, i, owed);
        if (!image_add(&saving->image, &counts, sizeof(counts), &copy->rows[number]))
            return false;
    }
    return true;
}

static bool copy_counts(struct saving *saving, const struct shm_breakdown_cell *cell,
                        struct shm_breakdown_cell *copy)
{
    struct shm_pair_value timed;

    if (!shm_pair_read(&cell->pair, &timed))
        return !segment_damaged(saving->segment, "a count never holds still");
    copy->pair = shm_pair_of(timed.count, timed.total);
    /* Acquire: the ring's head, read later, must not be older than this count. */
    copy->untimed = load_acquire(&cell->untimed);
    return true;
}

static bool save_timer_cell(struct saving *saving, shm_ref ref, struct shm_cell start,
                            shm_ref *saved)
{
    const struct shm_timer_cell *cell = segment_at(saving->segment, ref, sizeof(*cell));
    struct shm_breakdown_cell counts;

    if (!cell || !segment_charge(saving->segment, sizeof(*cell)) ||
        !copy_counts(saving, (const struct shm_breakdown_cell *)cell, &counts))
        return false;

    struct shm_timer_cell copy = {.cell = start, .pair = counts.pair, .untimed = counts.untimed};
    return save_rows(saving, cell, &copy) && image_add(&saving->image, &copy, sizeof(copy), saved);
}

static bool save_row_cell(struct saving *saving, shm_ref ref, struct shm_cell start, shm_ref *saved)
{
    const struct shm_breakdown_cell *cell = segment_at(saving->segment, ref, sizeof(*cell));
    struct shm_breakdown_cell copy = {.cell = start};

    return cell && copy_counts(saving, cell, &copy) &&
           image_add(&saving->image, &copy, sizeof(copy), saved);
}

static bool save_timed_part(struct saving *saving, shm_ref ref, struct shm_cell start,
                            shm_ref *saved)
{
    const struct shm_timed_part *part = segment_at(saving->segment, ref, sizeof(*part));

    if (!part)
        return false;

    struct shm_timed_part copy = {.timed.cell = start, .row = load_relaxed(&part->row)};
    return copy_counts(saving, &part->timed, &copy.timed) &&
           image_add(&saving->image, &copy, sizeof(copy), saved);
}

static bool save_counter_part(struct saving *saving, shm_ref ref, struct shm_counter_cell start,
                              shm_ref *saved)
{
    const struct shm_counter_part *part = segment_at(saving->segment, ref, sizeof(*part));

    if (!part)
        return false;

    struct shm_counter_part copy = {.counter = start, .row = load_relaxed(&part->row)};
    return image_add(&saving->image, &copy, sizeof(copy), saved);
}

static bool save_cell(struct saving *saving, shm_ref ref, shm_ref *newest)
{
    struct segment *segment = saving->segment;
    const struct shm_counter_cell *cell = segment_at(segment, ref, sizeof(*cell));

    if (!cell)
        return false;

    struct shm_counter_cell copy = {{*newest, load_relaxed(&cell->cell.metric)},
                                    load_relaxed(&cell->value)};
    bool of_row = copy.cell.metric & SHM_BREAKDOWN_CELL;
    bool is_part = !of_row && copy.cell.metric & SHM_PART_CELL;
    uint32_t id = copy.cell.metric & ~(SHM_BREAKDOWN_CELL | SHM_PART_CELL);
    const struct list *briefs = of_row ? &segment->catalog->row_briefs : &segment->catalog->briefs;
    if (id > briefs->count && !catalog_sync_rows(segment))
        return false;
    if (!id || id > briefs->count)
        return !segment_damaged(segment, "a list of cells is broken");

    bool is_timed = ((const struct brief *)briefs->items)[id - 1].kind >= SHM_TIMER;
    if (is_part && is_timed)
        return save_timed_part(saving, ref, copy.cell, newest);
    if (is_part)
        return save_counter_part(saving, ref, copy, newest);
    if (!is_timed)
        return image_add(&saving->image, &copy, sizeof(copy), newest);
    if (of_row)
        return save_row_cell(saving, ref, copy.cell, newest);
    return save_timer_cell(saving, ref, copy.cell, newest);
}

/* Newest first, so that the copy lists them the other way round; their order means nothing. */
static bool save_cells(struct saving *saving, const struct shm_lane *lane, shm_ref *newest)
{
    /* Acquire: a cell, and all older ones, must not be seen half made. */
    for (shm_ref ref = load_acquire(&lane->cells), next; ref; ref = next) {
        const struct shm_cell *cell = segment_at(saving->segment, ref, sizeof(*cell));

        if (!cell || !segment_charge(saving->segment, sizeof(*cell)))
            return false;
        next = load_relaxed(&cell->next);
        if (next >= ref)
            return !segment_damaged(saving->segment, "a list of cells is broken");
        if (!save_cell(saving, ref, newest))
            return false;
    }
    return true;
}

/* Packs a mark's label after those before it. */
static bool save_label(struct list *labels, const char *label, struct shm_slot *slot)
{
    size_t bytes = strlen(label);
    size_t first = labels->count;
    size_t count = shm_words(bytes + 1);

    if (shm_slot_is_entry(slot))
        return true;
    slot->label = 0;
    if (!bytes || first + count > SHM_LABEL_WORDS)
        return true;

    char *words = list_extend(labels, count, SHM_WORD);
    if (!words)
        return false;
    strncpy(words, label, count * SHM_WORD);
    slot->label = shm_label_place((uint32_t)first, (uint32_t)bytes);
    return true;
}

bool save_site(struct saving *saving, shm_ref *site)
{
    const char *text;

    return catalog_string(saving->segment, *site, &text) &&
           image_add_string(&saving->image, text, site);
}

static bool save_slot(struct saving *saving, const char *label, struct shm_slot *slot)
{
    shm_ref site = shm_slot_site(slot);

    if (!save_label(&saving->labels, label, slot) || !save_site(saving, &site))
        return false;
    if (site)
        slot->label = site;
    return list_append(&saving->slots, slot, sizeof(*slot));
}

static bool save_stack(struct saving *saving, const struct shm_lane *lane, struct shm_lane *copy)
{
    struct list *slots = &saving->slots;
    struct list *labels = &saving->labels;
    char label[SHM_MAX_STRING + 1];
    struct lane_stack stack;
    struct shm_slot slot;

    slots->count = labels->count = 0;
    if (!lane_stack(saving->segment, lane, &stack))
        return false;
    for (size_t i = 0; i < stack.depth; i++) {
        if (lane_read_slot(saving->segment, &stack, i, &slot, label) &&
            !save_slot(saving, label, &slot))
            return false;
    }
    if (labels->count) {
        if (!image_add(&saving->image, labels->items, labels->count * SHM_WORD, &copy->labels))
            return false;
        image_promise(&saving->image, copy->labels, SHM_LABEL_WORDS);
    }
    copy->stack_depth = (uint16_t)slots->count;
    return !slots->count ||
           image_add(&saving->image, slots->items, slots->count * sizeof(slot), &copy->stack);
}

/* Moves the string whose reference is the upper half of `*word`. */
static bool save_upper_string(struct saving *saving, uint64_t *word)
{
    shm_ref ref = (shm_ref)(*word >> 32);

    if (!save_string(saving, &ref))
        return false;
    *word = (uint64_t)ref << 32 | (uint32_t)*word;
    return true;
}

static bool save_field_strings(struct saving *saving, uint64_t *tag, const uint64_t *end)
{
    for (const uint64_t *next = tag; tag < end; tag += next - tag) {
        struct shm_field field;

        if (!shm_field_read(&next, end, &field))
            return !segment_damaged(saving->segment, "a field is malformed");
        if (field.key >= SHM_FIRST_STRING_KEY && !save_upper_string(saving, tag))
            return false;
        if (field.type == SHM_FIELD_NAME) {
            shm_ref ref = (shm_ref)tag[1];

            if (!save_string(saving, &ref))
                return false;
            tag[1] = ref;
        }
    }
    return true;
}

/* Makes the record's references point into the image. */
static bool save_record_strings(struct saving *saving, uint64_t *words, size_t length)
{
    uint64_t *trailer = &words[length - 1];
    unsigned type = shm_trailer_type(*trailer);

    if (!record_is_known(type)) {
        /* Its references cannot be found, so no later version must take it for one of its own. */
        *trailer = length;
        return true;
    }
    if (type == SHM_RECORD_LAUNCH || type == SHM_RECORD_SPAN || type == SHM_RECORD_SUBMISSION)
        return true;
    if (length <= SHM_HEAD_WORDS)
        return !segment_damaged(saving->segment, "a record is too short");
    return (!record_has_name(type) || save_upper_string(saving, trailer)) &&
           save_field_strings(saving, words + SHM_HEAD_WORDS, trailer);
}

/* The copy is the smallest ring that holds the records from position 0, under their numbers. */
static bool save_ring(struct saving *saving, const struct shm_ring *ring, struct shm_ring *saved)
{
    enum { TRIMMED_RECORDS = 8 };
    struct shm_ring_copy copy;
    uint64_t count = 0;

    /* Acquire: the head must be past every extra that is counted. */
    saved->extras = load_acquire(&ring->extras);
    if (saving->trims_rings && !lane_ring_count(saving->segment, ring, &count))
        return false;

    uint64_t from = count > TRIMMED_RECORDS ? count - TRIMMED_RECORDS : 0;
    if (!lane_read_ring(saving->segment, ring, from, &saving->ring, &copy))
        return false;
    if (!copy.end)
        return true;

    /* They lie in `saving->ring`, so they are ours to change. */
    uint64_t *words = (uint64_t *)copy.words;
    saved->longest = 1;
    for (size_t left = copy.word_count; left;) {
        size_t length = shm_trailer_length(words[left - 1]);

        left -= length;
        if (length > saved->longest)
            saved->longest = (uint32_t)length;
        if (!save_record_strings(saving, words + left, length))
            return false;
    }
    for (saved->capacity = 2; saved->capacity < copy.word_count + saved->longest;)
        saved->capacity *= 2;
    saved->head = shm_pair_of(copy.end, copy.word_count);
    if (!image_add(&saving->image, words, copy.word_count * SHM_WORD, &saved->words))
        return false;
    image_promise(&saving->image, saved->words, (size_t)saved->capacity + saved->longest);
    return true;
}

/*
 * Counts come before rings, which must hold what they count; spans before the records they leave.
 */
bool save_lane(struct saving *saving, const struct shm_lane *lane, shm_ref *newest)
{
    struct shm_lane copy = {.next = *newest};

    /* Acquire, all four: what each announces must not be older than it. */
    copy.tid = load_acquire(&lane->tid);
    copy.name = load_acquire(&lane->name);
    copy.submissions = load_acquire(&lane->submissions);
    copy.submitted_kernel = load_acquire(&lane->submitted_kernel);
    copy.submitted_ns = load_relaxed(&lane->submitted_ns);
    for (size_t i = 0; i < SHM_COMM_WORDS; i++)
        copy.comm[i] = load_relaxed(&lane->comm[i]);
    return save_string(saving, &copy.name) && save_stack(saving, lane, &copy) &&
           save_cells(saving, lane, &copy.cells) &&
           save_ring(saving, &lane->launches, &copy.launches) &&
           save_ring(saving, &lane->records, &copy.records) &&
           image_add(&saving->image, &copy, sizeof(copy), newest);
}
