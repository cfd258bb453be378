#include "absence.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "directory.h"
#include "shm/order.h"

static void clear_old_run(int directory, uint64_t job)
{
    int fd = shm_ledger_open(directory, job);

    if (fd < 0)
        return;

    struct shm_ledger found = shm_ledger_read(fd);
    close(fd);
    if (shm_ledger_has_old_run(directory, job, &found))
        directory_remove_job(directory, job);
}

struct absence absence_begin(int directory, uint64_t outer)
{
    clear_old_run(directory, outer);

    struct absence absence = {.ledger = shm_ledger_map(directory, outer, S_IRUSR | S_IWUSR)};

    if (!absence.ledger) {
        shm_ledger_count_failed(directory, outer);
        return absence;
    }
    absence.awaited = shm_ledger_open(directory, outer);
    shm_ledger_await(absence.awaited);
    add_relaxed(&absence.ledger->failed, 1);
    return absence;
}

void absence_end(struct absence *absence, uint64_t members)
{
    struct shm_ledger *ledger = absence->ledger;

    if (!ledger)
        return;
    if (members) {
        store_relaxed(&ledger->newest_id, SHM_LEDGER_INNER_RUN);
        add_relaxed(&ledger->published, members);
    }
    /* Release: a reader that no longer counts the one must count the members. */
    __atomic_fetch_sub(&ledger->failed, 1, __ATOMIC_RELEASE);
    munmap(ledger, sizeof(*ledger));
    if (absence->awaited >= 0)
        close(absence->awaited);
}
