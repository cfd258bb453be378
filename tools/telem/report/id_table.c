#include "report/id_table.h"

/* A thread's ids go up in steps of 2^16. Any other ids work too, but leave pages mostly empty. */
enum { ID_STEP = 1 << 16, IDS_A_PAGE = 64 };

static char *page_of(struct id_table *table, uint64_t first_id, size_t size)
{
    struct id_page *recent = table->recent;

    if (recent[0].values && recent[0].first_id == first_id)
        return recent[0].values;

    struct id_page page = recent[1];
    if (!page.values || page.first_id != first_id) {
        keyed_number(&table->pages, first_id);
        page = (struct id_page){first_id, keyed_get(&table->pages, IDS_A_PAGE * size, NULL)};
    }
    recent[1] = recent[0];
    recent[0] = page;
    return page.values;
}

bool ids_share_thread(uint64_t one, uint64_t other)
{
    return one % ID_STEP == other % ID_STEP;
}

void *id_table_get(struct id_table *table, uint64_t id, size_t size)
{
    uint64_t index = id / ID_STEP % IDS_A_PAGE;

    return page_of(table, id - index * ID_STEP, size) + index * size;
}

void id_table_free(struct id_table *table)
{
    keyed_free(&table->pages, NULL);
    *table = (struct id_table){0};
}
