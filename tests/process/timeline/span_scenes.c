#include "scenes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <telemetry/phase.h>
#include <telemetry/records.h>

static void spin(uint64_t duration_ns)
{
    for (uint64_t start_ns = telem_now_ns(); telem_now_ns() - start_ns < duration_ns;)
        continue;
}

static void *end_and_expect_a_record(void *span)
{
    telem_thread_name(0, "finisher");
    EXPECT(telem_span_end(span));
    telem_mark_instant("finished");
    return NULL;
}

static void *end_and_expect_a_refusal(void *span)
{
    EXPECT(!telem_span_end(span));
    return NULL;
}

void scene_guards(void)
{
    telem_label label = {"layer", "3"};
    telem_metric_options labelled = TELEM_METRIC_OPTIONS_INIT;

    labelled.labels = &label;
    labelled.label_count = 1;
    telem_thread_name(0, "main loop");

    uint64_t before_ns = telem_now_ns();
    telem_span model = begin_span("model", TELEM_SPAN_MODULE);
    tell("model", model.id);
    tell("model_start_ns", model.start_ns);
    EXPECT(model.parent == 0 && telem_span_current() == model.id);
    {
        TELEM_SPAN("forward");
        tell("forward", telem_span_current());

        telem_span op = telem_span_begin_as(telem_timer_register("dot", &labelled), TELEM_SPAN_OP);
        tell("dot", op.id);
        spin(20000);
        tell("dot_elapsed_ns", telem_span_elapsed_ns(&op));
        EXPECT(telem_span_end(&op));
    }

    telem_span cancelled = telem_span_begin(telem_timer_register("cancelled", NULL));
    telem_span_cancel(&cancelled);

    telem_span upload = begin_span("upload", TELEM_SPAN_DETACHED);
    EXPECT(telem_span_end(&model));
    tell("around_ns", telem_now_ns() - before_ns);
    run_on_thread(end_and_expect_a_record, &upload);
}

static void close_with_every_field(telem_span *span)
{
    const uint64_t sizes[] = {64, UINT64_MAX};
    const char *const tags[] = {"fast", ""};
    const telem_field fields[] = {
        telem_field_uint("bytes", UINT64_MAX - 1), telem_field_int("delta", INT64_MIN),
        telem_field_double("score", 0.1),          telem_field_bool("cached", true),
        telem_field_text("winner", "tile 16"),     telem_field_uints("sizes", sizes, 2),
        telem_field_texts("tags", tags, 2),
    };

    EXPECT(telem_span_close(span, "autotune", fields, COUNT(fields), TELEM_CHANGED));
}

void scene_sessions(void)
{
    char label[] = "plan turn 7";
    telem_span mark = telem_mark_begin(label, 0);

    memset(label, 'x', sizeof label - 1);
    telem_mark_instant("checkpoint");
    EXPECT(telem_span_end(&mark));

    telem_span stale = begin_span("stale", 0);
    EXPECT(telem_span_elapsed_ns(&stale) != TELEM_UNKNOWN);
    tell("before_session_ns", telem_now_ns());
    EXPECT(telem_session_begin("tuning") == 0);
    tell("after_session_ns", telem_now_ns());
    EXPECT(telem_span_elapsed_ns(&stale) == TELEM_UNKNOWN);
    EXPECT(!telem_span_close(&stale, "stale", NULL, 0, TELEM_OBSERVED));

    telem_span tuning = telem_mark_begin(NULL, 0);
    telem_field note = telem_field_text("text", "looked");
    tell("tuning_start_ns", tuning.start_ns);
    spin(50000);
    EXPECT(telem_custom_record("note", &note, 1, TELEM_OBSERVED));
    close_with_every_field(&tuning);

    telem_span late = telem_mark_begin(NULL, TELEM_SPAN_DETACHED);
    EXPECT(telem_mark_end(&late, "named at its end"));
}

void scene_marks_only(void)
{
    telem_mark_instant("seen");
    EXPECT(telem_custom_record("note", NULL, 0, TELEM_OBSERVED));
}

static void end_in_forked_child(telem_span *span)
{
    int status;
    pid_t child = fork();

    if (child == 0) {
        EXPECT(!telem_span_end(span));

        telem_span own = begin_span("in child", 0);
        EXPECT(own.parent == 0 && telem_span_end(&own));
        exit(0);
    }
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

void scene_misuse(void)
{
    telem_span outer = begin_span("outer", 0);
    telem_span twice = begin_span("twice", 0);
    telem_span copy = twice;

    EXPECT(telem_span_end(&twice));
    EXPECT(!telem_span_end(&twice));
    EXPECT(!telem_span_end(&copy));

    telem_span first = begin_span("first", 0);
    spin(2000);
    telem_span second = begin_span("second", 0);
    spin(2000);
    EXPECT(telem_span_end(&first));
    spin(2000);
    EXPECT(telem_span_end(&second));

    telem_span foreign = begin_span("foreign", 0);
    run_on_thread(end_and_expect_a_refusal, &foreign);
    EXPECT(telem_span_end(&foreign));

    telem_span forked = begin_span("forked", 0);
    end_in_forked_child(&forked);
    EXPECT(telem_span_end(&forked));
    EXPECT(telem_span_current() == outer.id && telem_span_end(&outer));
}

static int tell_phase(void *answer, const char *phase, uint64_t elapsed_ns)
{
    tell(phase, elapsed_ns);
    return *(int *)answer;
}

void scene_phases(void)
{
    int answer = 0;
    telem_observer observer = {&answer, tell_phase};
    telem_observer nobody = {NULL, NULL};
    uint64_t start_ns = telem_phase_start(observer);

    spin(30000);
    EXPECT(telem_phase_record(observer, "lower", start_ns) == 0);
    EXPECT(telem_phase_record(observer, "ahead", telem_now_ns() + UINT64_C(1000000000000)) == 0);
    EXPECT(telem_phase_record_elapsed(observer, "link", 4321) == 0);
    answer = -EIO;
    EXPECT(telem_phase_record_elapsed(observer, "refused", 77) == -EIO);
    EXPECT(telem_phase_record_elapsed(nobody, "unobserved", 5) == 0);
    tell("unobserved_start", telem_phase_start(nobody));
}

void scene_hang(void)
{
    telem_thread_name(0, "trainer");
    TELEM_SPAN("step");
    {
        TELEM_SPAN("forward");
        telem_kernel_launch_named("gemm", "f16", NULL, 0, NULL, 0, 100);
    }
    TELEM_SPAN("backward");
    telem_span wait = telem_mark_begin("wait 7", 0);

    pause_for_test();
    EXPECT(telem_span_end(&wait));
}

/* NUMBER spans and as many launches, which carry their index; with 0, for ever. */
void scene_flood(void)
{
    telem_kernel kernel =
        telem_kernel_register("tick", NULL, (const char *const[]){"index", NULL}, NULL);

    for (uint64_t index = 0; index != scene_number || !scene_number; index++) {
        TELEM_SPAN("flood");
        telem_kernel_launch(kernel, &index, 1, 0);
        if (!scene_number && index == 50000)
            pause_for_test();
    }
}

/* Three rounds of NUMBER spans, inside spans that stay open between the rounds. */
void scene_orphan(void)
{
    telem_span parent = begin_span("parent", 0);
    telem_span child = begin_span("child", 0);

    EXPECT(telem_span_end(&child));
    telem_span_cancel(&parent);
}

void scene_rounds(void)
{
    TELEM_SPAN("run");
    for (int round = 0; round < 3; round++) {
        TELEM_SPAN("round");
        pause_for_test();
        for (uint64_t i = 0; i < scene_number; i++) {
            TELEM_SPAN("item");
        }
    }
}

void scene_old_and_new(void)
{
    telem_launch launch = TELEM_LAUNCH_INIT;

    launch.start_ns = 1;
    launch.duration_ns = 1;
    telem_kernel_record(telem_kernel_register("old", NULL, NULL, NULL), &launch);
    launch.duration_ns = telem_now_ns() - 1;
    telem_kernel_record(telem_kernel_register("long", NULL, NULL, NULL), &launch);
    telem_mark_instant("new");
}

static void *take_turn(void *label)
{
    TELEM_SPAN("plan");
    telem_span turn = telem_mark_begin(label, 0);

    telem_span_end(&turn);
    return NULL;
}

/* Two records on each of many short threads, one of them with a label of its own. */
void scene_turns(void)
{
    char label[32];

    for (uint64_t i = 0; i < scene_number; i++) {
        (void)snprintf(label, sizeof label, "turn %" PRIu64, i);
        run_on_thread(take_turn, label);
    }
    TELEM_SPAN("over");
}

/* NUMBER marks, each begun before the last one ends. */
void scene_chain(void)
{
    telem_span last = telem_mark_begin("link", 0);

    for (uint64_t i = 1; i < scene_number; i++) {
        telem_span next = telem_mark_begin("link", 0);

        EXPECT(telem_span_end(&last));
        last = next;
    }
    EXPECT(telem_span_end(&last));
}
