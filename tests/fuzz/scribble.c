/*
 * scribble SEGMENT ROUNDS: in each round one thread reads a copy of the segment while another
 * writes rubbish over it, and in every fourth truncates it. Prints how many reads met rubbish
 * that they refused.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "exercise.h"
#include "shm/segment.h"

enum { READS_A_ROUND = 4, TRUNCATING_ONE_IN = 4, ROUND_SECONDS = 60, MOST_PAUSE_US = 1000 };

struct round {
    const struct shm_header *original;
    struct scratch file;
    unsigned seed;
    bool truncating;
    atomic_bool begun;
    atomic_bool over;
};

/* Most damage is undone again, so that a field can differ between its check and its use. */
static void scribble_once(struct round *round, volatile uint32_t *halves, size_t count)
{
    size_t at;

    do
        at = (size_t)rand_r(&round->seed) % count;
    while (!halves[at] && rand_r(&round->seed) % 1024);

    uint32_t was = halves[at];
    uint32_t random = (uint32_t)rand_r(&round->seed);
    uint32_t rubbish[] = {
        0, UINT32_MAX, was + 1, was ^ 1U << random % 32, random, random % (uint32_t)count};

    for (int flips = 0; flips < 1000; flips++)
        halves[at] = flips % 2 ? was : rubbish[random % (sizeof(rubbish) / sizeof(*rubbish))];
    if (rand_r(&round->seed) % 64 == 0)
        halves[at] = random;
}

static void *damage(void *context)
{
    struct round *round = context;
    size_t used = round->original->used;

    round->begun = true;
    if (round->truncating) {
        usleep((unsigned)rand_r(&round->seed) % MOST_PAUSE_US);
        REQUIRE(ftruncate(round->file.fd, (off_t)((size_t)rand_r(&round->seed) % used)) == 0);
        return NULL;
    }

    uint32_t *halves = mmap(NULL, used, PROT_READ | PROT_WRITE, MAP_SHARED, round->file.fd, 0);

    REQUIRE(halves != MAP_FAILED);
    while (!round->over)
        scribble_once(round, halves, used / sizeof(*halves));
    munmap(halves, used);
    return NULL;
}

static unsigned play(const struct shm_header *original, unsigned number)
{
    struct round round = {.original = original,
                          .file = scratch_open(),
                          .seed = number,
                          .truncating = number % TRUNCATING_ONE_IN == 0};
    unsigned failures = 0;
    pthread_t vandal;

    alarm(ROUND_SECONDS);
    overwrite(round.file.fd, original, original->used);
    REQUIRE(ftruncate(round.file.fd, (off_t)original->size) == 0);

    telem_reader *reader = telem_reader_attach(NULL, round.file.path, 0, NULL);

    REQUIRE(reader && (number || exercise_reader(reader) == 0));
    REQUIRE(pthread_create(&vandal, NULL, damage, &round) == 0);
    while (!round.begun)
        usleep(10);
    for (int reads = 0; reads < READS_A_ROUND; reads++)
        failures += exercise_reader(reader) > 0;
    round.over = true;
    pthread_join(vandal, NULL);
    REQUIRE(!round.truncating || !telem_snapshot_take(reader, NULL, 0, NULL));
    telem_reader_close(reader);
    scratch_remove(&round.file);
    return round.truncating ? 0 : failures;
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);

    int fd = open(argv[1], O_RDONLY | O_CLOEXEC);
    void *original = mmap(NULL, (size_t)lseek(fd, 0, SEEK_END), PROT_READ, MAP_SHARED, fd, 0);
    unsigned rounds = (unsigned)atoi(argv[2]);
    unsigned failures = 0;

    REQUIRE(original != MAP_FAILED);
    for (unsigned number = 0; number < rounds; number++)
        failures += play(original, number);
    printf("%u\n", failures);
    return 0;
}
