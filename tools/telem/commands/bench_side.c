#include "commands/bench_side.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/interrupt.h"
#include "cli/message.h"
#include "gate/sample_file.h"

static bool share_a_file(const struct bench_side *left, const struct bench_side *right)
{
    struct stat a;
    struct stat b;

    return left->path && right->path && fstat(left->output.fd, &a) == 0 &&
           fstat(right->output.fd, &b) == 0 && !S_ISCHR(a.st_mode) && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* A file without a name needs no removing, however bench ends. */
static void offer_harness_file(struct bench_setup *setup)
{
    struct text path = {0};

    setup->harness_fd = memfd_create("harness", MFD_CLOEXEC);
    text_format(&path, "/proc/%d/fd/%d", getpid(), setup->harness_fd);
    setenv("TELEM_SAMPLES", path.data, 1);
    text_free(&path);
}

bool bench_sides_open(struct bench_side *sides, size_t count, struct bench_setup *setup)
{
    setup->null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    offer_harness_file(setup);
    for (struct bench_side *side = sides; side < sides + count; side++) {
        side->spool =
            (struct output){.fd = memfd_create("samples", MFD_CLOEXEC), .path = "a temporary file"};
        if (setup->null_fd < 0 || setup->harness_fd < 0 || side->spool.fd < 0)
            return refuse("cannot open /dev/null or a temporary file: %s", strerror(errno));
        if (side->path && !output_open(&side->output, side->path))
            return false;
        /* With no old samples to lose, each new one is kept at once, even if bench is killed. */
        side->output.streamed = !side->output.has_contents;
    }
    if (count == 2 && share_a_file(&sides[0], &sides[1]))
        return refuse("both commands' samples would go to %s; name two files", sides[0].path);
    return true;
}

bool bench_sides_close(struct bench_side *sides, size_t count, struct bench_setup *setup)
{
    bool written = true;

    for (struct bench_side *side = sides; side < sides + count; side++) {
        written = output_close(&side->output) && written;
        output_close(&side->spool);
        text_free(&side->pending);
    }
    if (setup->null_fd >= 0)
        close(setup->null_fd);
    if (setup->harness_fd >= 0)
        close(setup->harness_fd);
    return written;
}

static void describe(telem_snapshot *snapshot, const char *benchmark, char *const *program)
{
    struct text command = {0};

    for (char *const *word = program; *word; word++)
        text_format(&command, "%s%s", word == program ? "" : " ", *word);
    if (telem_snapshot_describe_host(snapshot) ||
        telem_snapshot_describe(snapshot, benchmark, TELEM_UNKNOWN,
                                &(telem_label){"command", command.data}, 1))
        memory_or_exit(NULL);
    text_free(&command);
}

/* The harness's lines are kept as they are, once they are known to be samples. */
static bool take_harness_samples(struct bench_side *side, const struct bench_setup *setup,
                                 size_t *count)
{
    struct text_file file = {0};
    struct suite suite = {0};
    telem_error error;

    lseek(setup->harness_fd, 0, SEEK_SET);

    bool taken = text_file_read_fd(&file, setup->harness_fd, "$TELEM_SAMPLES",
                                   SAMPLE_FILE_LIMIT_MIB, &error) &&
                 suite_parse(&suite, &file, &error);

    if (taken)
        text_format(&side->pending, "%s%s", file.text,
                    file.text[file.length - 1] == '\n' ? "" : "\n");
    else
        fail("'%s' wrote bad samples: %s", side->program[0], error.message);
    *count = suite.sample_count;
    suite_release(&suite);
    free(file.text);
    malloc_trim(0);
    return taken;
}

static bool keep_samples(struct bench_side *side, const struct bench_setup *setup,
                         const struct job_result *result)
{
    struct text copy = {0};
    size_t count = 1;

    if (lseek(setup->harness_fd, 0, SEEK_END) == 0) {
        struct sample sample = sample_of_job(result);

        describe(sample.snapshot, setup->benchmark, side->program);
        sample_to_json(&side->pending, &sample);
    } else if (!take_harness_samples(side, setup, &count)) {
        return false;
    }
    text_add(&copy, side->pending.data);

    bool kept = !side->path || output_write(&side->output, &copy);

    side->kept += kept ? count : 0;
    text_free(&copy);
    return kept;
}

static void remark_on_first_run(const struct bench_side *side, const struct bench_setup *setup,
                                const telem_snapshot *snapshot)
{
    adapters_report(&setup->adapters, snapshot);
    if (telem_snapshot_summary(snapshot)->metric_count == 0 &&
        lseek(setup->harness_fd, 0, SEEK_END) == 0)
        remark("'%s' recorded no metrics, so there is only its time and memory", side->program[0]);
}

/* Takes what a run has left, unless it failed. */
static bool take_run(struct bench_side *side, const struct bench_setup *setup,
                     const struct job_result *result, const char *place, bool keep)
{
    struct text complaint = {0};
    bool succeeded = job_succeeded(result, side->program[0], &complaint);

    if (!succeeded)
        fail("%s in %s", complaint.data, place);
    text_free(&complaint);
    if (!succeeded)
        return false;
    if (!side->has_run)
        remark_on_first_run(side, setup, result->snapshot);
    side->has_run = true;
    job_remark_on_survivors(result);
    return !keep || keep_samples(side, setup, result);
}

bool bench_side_run(struct bench_side *side, struct bench_setup *setup, const char *place,
                    bool keep)
{
    struct job_options options = {.program = side->program,
                                  .adapters = &setup->adapters,
                                  .null_stdin = true,
                                  .stdout_fd = setup->null_fd,
                                  .take_flags = TELEM_TAKE_NO_EVENTS};
    struct job_result result;

    setup->interrupted = !interrupt_sleep_until(0);
    if (setup->interrupted) {
        print_progress("");
        return refuse("interrupted before %s", place);
    }

    bool ran = ftruncate(setup->harness_fd, 0) == 0 && job_run(&options, &result);

    print_progress("");
    if (!ran)
        return false;
    setup->interrupted = result.interrupted;

    bool taken = take_run(side, setup, &result, place, keep);

    telem_snapshot_free(result.snapshot);
    return taken;
}

bool bench_side_commit(struct bench_side *side)
{
    return output_write(&side->spool, &side->pending);
}

bool bench_side_load(const struct bench_side *side, struct suite *suite)
{
    lseek(side->spool.fd, 0, SEEK_SET);
    return load_samples(suite, side->program[0], side->spool.fd);
}

void bench_side_say_what_is_kept(const struct bench_side *side)
{
    if (side->output.failed && side->output.has_contents)
        remark("%s is left as it was", side->path);
    else if (side->output.path && side->kept)
        remark("%s keeps the %" PRIu64 " %s so far", side->path, side->kept,
               PLURAL(side->kept, "sample", "samples"));
    else if (side->output.path && !side->output.failed)
        remark("nothing was written to %s", side->path);
}
