#include "settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/resource.h>

#include "shm/order.h"
#include "shm/stack.h"

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)

struct limit {
    const char *variable;
    size_t field;
    uint64_t usual;
    uint64_t least;
    uint64_t most;
};

#define FIELD(name) offsetof(telem_options, name)

static const struct limit limits[] = {
    {"TELEM_SEGMENT_BYTES", FIELD(segment_bytes), GIB, 4 * KIB, 16 * GIB},
    {"TELEM_MAX_METRICS", FIELD(max_metrics), 65535, 1, MAX_METRICS_LIMIT},
    {"TELEM_MAX_THREADS", FIELD(max_threads), 2048, 1, SHM_MAX_LANES},
    {"TELEM_LAUNCH_RING_BYTES", FIELD(launch_ring_bytes), 128 * KIB, 1, GIB},
    {"TELEM_RECORD_RING_BYTES", FIELD(record_ring_bytes), 512 * KIB, 1, GIB},
    {"TELEM_MAX_SPAN_DEPTH", FIELD(max_span_depth), 64, 1, SHM_MAX_DEPTH},
    {"TELEM_MAX_STORAGES", FIELD(max_storages), 65536, 1, 64 * MIB},
    {"TELEM_MAX_ROWS", FIELD(max_rows), 8192, 0, MIB},
};

#define LIMIT_COUNT (sizeof limits / sizeof *limits)
#define NOT_A_NUMBER UINT64_MAX

static telem_options requested;
static char requested_name[TELEM_MAX_STRING + 1];
static char requested_directory[TELEM_MAX_STRING + 1];
static char requested_job[TELEM_MAX_STRING + 1];
static struct rank requested_rank = {TELEM_UNKNOWN, 0};

static char remembered_directory[TELEM_MAX_STRING + 1];
static char remembered_job[TELEM_MAX_STRING + 1];
static struct rank remembered_rank = {TELEM_UNKNOWN, 0};

static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);

    return value && *value ? value : NULL;
}

/* 1 or 0 for a word that says yes or no, else -1. */
static int parse_switch(const char *value)
{
    static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};

    for (unsigned i = 0; i < sizeof words / sizeof *words; i++) {
        if (strcasecmp(value, words[i]) == 0)
            return (int)(i % 2);
    }
    return -1;
}

bool settings_off(void)
{
    const char *value = variable("TELEM_OFF");

    return value && parse_switch(value) == 1;
}

bool settings_name_job(void)
{
    return (variable("TELEM_JOB") || load_relaxed(&remembered_job[0])) && !settings_off();
}

static uint64_t limit_in(const telem_options *options, const struct limit *limit)
{
    uint64_t value;

    memcpy(&value, (const char *)options + limit->field, sizeof value);
    return value;
}

static bool within(const struct limit *limit, uint64_t value)
{
    return value >= limit->least && value <= limit->most;
}

/* Digits, then perhaps K, M or G, or KiB, MiB or GiB. Else NOT_A_NUMBER. */
static uint64_t parse_size(const char *text)
{
    static const char *const suffixes[] = {"", "B", "K", "KiB", "M", "MiB", "G", "GiB"};
    char *end;
    uint64_t value = strtoull(text, &end, 10);

    if (*text < '0' || *text > '9')
        return NOT_A_NUMBER;
    for (unsigned i = 0; i < sizeof suffixes / sizeof *suffixes; i++) {
        unsigned shift = i / 2 * 10;

        if (strcasecmp(end, suffixes[i]) == 0)
            return value <= UINT64_MAX >> shift ? value << shift : NOT_A_NUMBER;
    }
    return NOT_A_NUMBER;
}

static bool too_long(const char *text)
{
    return text && strnlen(text, TELEM_MAX_STRING + 1) > TELEM_MAX_STRING;
}

static const char *keep_text(char *place, const char *text)
{
    return text && *text ? memmove(place, text, strlen(text) + 1) : NULL;
}

static int read_options(telem_options *options, const telem_options *given)
{
    if (given->size != sizeof *given || (unsigned)given->keep > TELEM_KEEP_NEVER)
        return -EINVAL;
    *options = *given;
    if (too_long(options->directory) || too_long(options->job))
        return -ENAMETOOLONG;
    for (size_t i = 0; i < LIMIT_COUNT; i++) {
        uint64_t value = limit_in(options, &limits[i]);

        if (value && !within(&limits[i], value))
            return -EINVAL;
    }
    return 0;
}

int settings_request(const char *name, const telem_options *options)
{
    telem_options asked;

    if (too_long(name))
        return -ENAMETOOLONG;

    int result = options ? read_options(&asked, options) : 0;
    if (result != 0)
        return result;
    keep_text(requested_name, name);
    if (options) {
        requested = asked;
        requested.directory = keep_text(requested_directory, asked.directory);
        requested.job = keep_text(requested_job, asked.job);
    }
    return 0;
}

/* A variable that is set but empty names nothing, and keeps the `remembered` value out too. */
static void override_text(struct settings *settings, const char **text, const char *name,
                          const char *remembered)
{
    const char *value = secure_getenv(name);

    if (too_long(value))
        settings->bad_count++;
    else if (value && *value)
        *text = value;
    else if (!value && !*text && *remembered)
        *text = remembered;
}

int settings_request_rank(uint64_t rank, uint64_t world_size)
{
    if (rank > UINT32_MAX || world_size > UINT32_MAX || (world_size && rank >= world_size))
        return -EINVAL;
    requested_rank = (struct rank){rank, (uint32_t)world_size};
    return 0;
}

const char *settings_host(struct utsname *system)
{
    const char *named = variable("TELEM_HOST");

    if (named && !too_long(named))
        return named;
    return uname(system) == 0 ? system->nodename : "";
}

/* TELEM_UNKNOWN unless the variable holds a whole number of 32 bits. */
static uint64_t number_in(const char *name)
{
    const char *text = variable(name);

    if (!text || text[strspn(text, "0123456789")] || parse_size(text) > UINT32_MAX)
        return TELEM_UNKNOWN;
    return parse_size(text);
}

/*
 * Rank and size come from one launcher, for torchrun's ranks are not those of the srun around it.
 * SLURM_NTASKS will not do: a batch script has it too, and is a single process.
 */
static void find_launcher_rank(struct rank *rank)
{
    static const char *const names[][2] = {{"RANK", "WORLD_SIZE"},
                                           {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                           {"PMI_RANK", "PMI_SIZE"},
                                           {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};

    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        uint64_t number = number_in(names[i][0]);
        uint64_t size = number_in(names[i][1]);

        if (number != TELEM_UNKNOWN) {
            *rank = (struct rank){number, size == TELEM_UNKNOWN ? 0 : (uint32_t)size};
            return;
        }
    }
}

/* The launchers' variables are not ours, so only our own count as bad settings. */
static uint64_t override_number(struct settings *settings, const char *name, uint64_t usual)
{
    uint64_t number = number_in(name);

    if (number != TELEM_UNKNOWN)
        return number;
    settings->bad_count += variable(name) != NULL;
    return usual;
}

static void find_rank(struct settings *settings)
{
    struct rank *rank = &settings->rank;

    find_launcher_rank(rank);
    if (requested_rank.number != TELEM_UNKNOWN)
        *rank = requested_rank;
    rank->number = override_number(settings, "TELEM_RANK", rank->number);
    rank->world_size = (uint32_t)override_number(settings, "TELEM_WORLD_SIZE", rank->world_size);
    if (rank->number >= rank->world_size)
        rank->world_size = 0;
}

static void override_keep(struct settings *settings)
{
    static const char *const words[][2] = {{"changed", ""}, {"always", "1"}, {"never", "0"}};
    const char *value = variable("TELEM_KEEP");

    if (!value)
        return;
    for (unsigned keep = 0; keep <= TELEM_KEEP_NEVER; keep++) {
        if (strcasecmp(value, words[keep][0]) == 0 || strcmp(value, words[keep][1]) == 0) {
            settings->options.keep = (telem_keep)keep;
            return;
        }
    }
    settings->bad_count++;
}

/* Each thread maps a pointer for every metric. Together they keep to an eighth of `ulimit -v`. */
static uint64_t default_of(const struct limit *limit, const telem_options *options)
{
    enum { FEWEST_METRICS = 1024, THREADS_TO_ALLOW_FOR = 512, SHARE = 8 };
    struct rlimit space;
    uint64_t fitting = limit->usual;

    if ((limit->field == FIELD(max_metrics) || limit->field == FIELD(max_threads)) &&
        getrlimit(RLIMIT_AS, &space) == 0) {
        uint64_t pointers = space.rlim_cur / SHARE / sizeof(void *);

        if (limit->field == FIELD(max_threads))
            fitting = pointers / options->max_metrics + 1;
        else if ((fitting = pointers / THREADS_TO_ALLOW_FOR) < FEWEST_METRICS)
            fitting = FEWEST_METRICS;
    }
    return fitting < limit->usual ? fitting : limit->usual;
}

static void override_limit(struct settings *settings, const struct limit *limit)
{
    const char *text = variable(limit->variable);
    uint64_t value = limit_in(&settings->options, limit);

    if (!value)
        value = default_of(limit, &settings->options);
    if (text && within(limit, parse_size(text)))
        value = parse_size(text);
    else if (text)
        settings->bad_count++;
    memcpy((char *)&settings->options + limit->field, &value, sizeof value);
}

struct settings settings_resolve(void)
{
    struct settings settings = {
        .options = requested,
        .name = *requested_name ? requested_name : program_invocation_short_name,
        .rank = remembered_rank,
    };
    const char *group_readable = variable("TELEM_GROUP_READABLE");
    const char *off = variable("TELEM_OFF");

    override_text(&settings, &settings.name, "TELEM_NAME", "");
    override_text(&settings, &settings.options.directory, "TELEM_DIR", remembered_directory);
    override_text(&settings, &settings.options.job, "TELEM_JOB", remembered_job);
    find_rank(&settings);
    override_keep(&settings);
    if (group_readable && parse_switch(group_readable) >= 0)
        settings.options.group_readable = parse_switch(group_readable);
    else if (group_readable)
        settings.bad_count++;
    if (off && parse_switch(off) < 0)
        settings.bad_count++;
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        override_limit(&settings, &limits[i]);
    return settings;
}

void settings_remember(struct settings *settings)
{
    telem_options *options = &settings->options;

    if (!(options->directory = keep_text(remembered_directory, options->directory)))
        *remembered_directory = '\0';
    if (!(options->job = keep_text(remembered_job, options->job)))
        *remembered_job = '\0';
    remembered_rank = settings->rank;
}

static bool text_conflicts(const char *current, const char *asked, const char *name)
{
    return asked && *asked && !variable(name) && (!current || strcmp(current, asked) != 0);
}

static bool conflicts(const telem_options *current, const telem_options *asked)
{
    for (size_t i = 0; i < LIMIT_COUNT; i++) {
        uint64_t value = limit_in(asked, &limits[i]);

        if (value && !variable(limits[i].variable) && value != limit_in(current, &limits[i]))
            return true;
    }
    return text_conflicts(current->directory, asked->directory, "TELEM_DIR") ||
           text_conflicts(current->job, asked->job, "TELEM_JOB") ||
           (asked->group_readable && !current->group_readable && !variable("TELEM_GROUP_READABLE"));
}

int settings_request_late(const struct settings *current, const char *name,
                          const telem_options *options)
{
    telem_options asked = {0};
    int result = settings_request(name, NULL);

    if (result == 0 && options)
        result = read_options(&asked, options);
    if (result != 0)
        return result;
    if (asked.keep != TELEM_KEEP_CHANGED)
        requested.keep = asked.keep;
    return conflicts(&current->options, &asked) ? -EALREADY : 0;
}
