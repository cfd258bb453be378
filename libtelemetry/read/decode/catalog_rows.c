/* The catalog's copies of the rows of breakdowns. */
#include "catalog.h"
#include "shm/breakdown.h"
#include "shm/stack.h"

_Static_assert((int)SHM_BY_SPAN == TELEM_BY_SPAN && (int)SHM_BY_SHAPE == TELEM_BY_SHAPE &&
                   (int)SHM_BY_SITE == TELEM_BY_SITE,
               "the format numbers the breakdowns as the header does");

static bool fail_row(struct segment *segment)
{
    return !segment_damaged(segment, "a row of a breakdown is wrong");
}

/* Copies the row at `ref` without its shape, which is checked to be there. */
static const struct shm_breakdown_row *copy_row(struct segment *segment, shm_ref ref,
                                                struct shm_breakdown_row *copy)
{
    const struct shm_breakdown_row *row = segment_at(segment, ref, sizeof(*row));

    if (!row)
        return NULL;
    *copy = *row;
    /* The checks must be of the copy: the compiler may not go back to the segment. */
    __asm__ volatile("" ::: "memory");
    if (copy->next >= ref || !copy->id || copy->id > SHM_MAX_BREAKDOWN_ID ||
        (uint64_t)copy->id * sizeof(*copy) > segment->limit) {
        fail_row(segment);
        return NULL;
    }

    size_t bytes = sizeof(*copy) + copy->shape_count * SHM_WORD;
    return segment_charge(segment, bytes) ? segment_at(segment, ref, bytes) : NULL;
}

static bool set_shape(struct segment *segment, struct row_entry *entry, const uint64_t *values,
                      size_t count)
{
    if (count != entry->of->description->shape_count)
        return fail_row(segment);

    telem_value *shape = arena_alloc(&segment->catalog->arena, count, sizeof(*shape));
    for (size_t i = 0; shape && i < count; i++)
        shape[i] = (telem_value){entry->of->description->keys[i], load_relaxed(&values[i])};
    entry->row.shape = shape;
    entry->row.shape_count = count;
    return shape != NULL;
}

static bool can_enclose(const struct row_entry *span)
{
    return span->of->description->kind == TELEM_KIND_TIMER && !span->row.is_null &&
           span->row.depth < SHM_MAX_DEPTH;
}

/* Its own path, then its timer. All rows at one path share the array. */
static bool make_inner_path(struct segment *segment, struct row_entry *span)
{
    size_t depth = span->row.depth;

    if (span->inner_path)
        return true;

    const char **path =
        (const char **)arena_alloc(&segment->catalog->arena, depth + 1, sizeof(*path));

    if (!path)
        return false;
    for (size_t i = 0; i < depth; i++)
        path[i] = span->row.path[i];
    path[depth] = span->of->name;
    span->inner_path = path;
    return true;
}

static bool set_path(struct segment *segment, struct row_entry *entry, struct row_entry *span)
{
    if (!can_enclose(span))
        return fail_row(segment);
    if (!make_inner_path(segment, span))
        return false;
    entry->row.path = span->inner_path;
    entry->row.depth = span->row.depth + 1;
    return true;
}

bool catalog_path(struct segment *segment, uint32_t id, const char *const **path, size_t *depth)
{
    static const char *const outside_any_span[1];
    const struct list *rows = &segment->catalog->rows;

    *path = id ? NULL : outside_any_span;
    *depth = 0;
    if (!id || id > SHM_MAX_BREAKDOWN_ID)
        return true;
    if (id > rows->count && !catalog_sync_rows(segment))
        return false;

    struct row_entry *span = id <= rows->count ? ((struct row_entry **)rows->items)[id - 1] : NULL;

    if (!span || !can_enclose(span))
        return true;
    if (!make_inner_path(segment, span))
        return false;
    *path = span->inner_path;
    *depth = span->row.depth + 1;
    return true;
}

/* Adds the row at `ref`, which must be the next by id. */
static bool add_row(struct segment *segment, shm_ref ref, struct row_entry *entry)
{
    struct catalog *catalog = segment->catalog;
    struct shm_breakdown_row copy;
    const struct shm_breakdown_row *row = copy_row(segment, ref, &copy);

    if (!row)
        return false;
    if (copy.id != catalog->rows.count + 1 || copy.path >= copy.id || copy.by >= TELEM_BREAKDOWNS ||
        !copy.metric || copy.metric > catalog->entries.count)
        return fail_row(segment);

    const struct entry *of = ((const struct entry **)catalog->entries.items)[copy.metric - 1];
    *entry = (struct row_entry){
        .row.is_null = copy.is_null, .of = of, .number = copy.id - 1, .by = copy.by};

    const telem_breakdown *breakdown = telem_breakdown_of(entry->by);
    if (!of->description->has_rows[breakdown->has_site ? TELEM_BY_SPAN : entry->by] ||
        !(breakdown->kinds & 1U << of->description->kind) || (breakdown->has_site && !copy.site))
        return fail_row(segment);
    if (breakdown->has_site && !catalog_string(segment, copy.site, &entry->row.site))
        return false;
    if (!copy.is_null && breakdown->has_shape &&
        !set_shape(segment, entry, row->shape, copy.shape_count))
        return false;
    if (!copy.is_null && breakdown->has_path && copy.path) {
        entry->parent = copy.path;
        if (!set_path(segment, entry, ((struct row_entry **)catalog->rows.items)[copy.path - 1]))
            return false;
    }
    ((struct row_entry **)catalog->rows.items)[catalog->rows.count++] = entry;
    ((struct brief *)catalog->row_briefs.items)[catalog->row_briefs.count++] =
        (struct brief){ref, of->description->kind, of->description->saturating};
    return true;
}

bool catalog_sync_rows(struct segment *segment)
{
    struct catalog *catalog = segment->catalog;
    /* Acquire: a row, all older ones and their metrics must not be seen half made. */
    shm_ref ref = load_acquire(&segment->header->breakdown_rows);
    size_t known = catalog->rows.count;
    struct shm_breakdown_row row = {0};

    if ((ref && !copy_row(segment, ref, &row)) || !catalog_sync(segment))
        return false;
    if (row.id <= known)
        return row.id == known || fail_row(segment);

    size_t count = row.id - known;
    struct row_entry *added = arena_alloc(&catalog->arena, count, sizeof(*added));
    if (!added || !list_reserve(&catalog->rows, count, sizeof(void *)) ||
        !list_reserve(&catalog->row_briefs, count, sizeof(struct brief)))
        return false;

    /* The list runs from the newest, but a path is made from older rows: find them all first. */
    struct brief *briefs = (struct brief *)catalog->row_briefs.items + known;
    for (size_t i = count; i-- > 0; ref = row.next) {
        if (!copy_row(segment, ref, &row))
            return false;
        briefs[i].descriptor = ref;
    }
    for (size_t i = 0; i < count; i++) {
        if (!add_row(segment, briefs[i].descriptor, &added[i]))
            return false;
    }
    return true;
}
