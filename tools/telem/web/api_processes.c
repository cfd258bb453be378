#include "base/json.h"
#include "text/incomplete.h"
#include "text/metric_columns.h"
#include "text/spread.h"
#include "text/verdict.h"
#include "web/api.h"

static void add_process(struct text *out, const struct member *member, bool wanted)
{
    static const char *const combines[] = {"sum", "max", "min"};
    const telem_metric *metric;

    json_begin(out, NULL);
    columns_json(out, &process_columns, PROCESS_JOB, member->process);
    json_uint(out, "start_ns", member->process->start_ns);
    if (wanted) {
        json_snapshot(out, "snapshot", member->life);
        json_begin_list(out, "combine");
        for (size_t i = 0; (metric = telem_snapshot_metric(member->life, i)); i++)
            if (metric->kind == TELEM_KIND_GAUGE)
                json_text(out, NULL, combines[metric->combine]);
        json_end_list(out);
    } else {
        json_raw(out, "snapshot", "null");
        json_raw(out, "combine", "null");
    }
    json_end(out);
}

int api_processes(struct request *request)
{
    struct follower *follower = &request->site->follower;
    const char *only = request_value(request, "process");
    struct text *out = request->body;
    uint64_t folded = 0;
    struct board board;

    json_begin(out, NULL);
    json_uint(out, "now_ns", follower->read_ns);
    json_begin_list(out, "processes");
    for (size_t i = 0; i < follower->count; i++) {
        const struct member *member = follower->members[i];

        if (member_is_past(member))
            folded += member->listed ? member->process->folded : 0;
        else if (member->listed || site_is_recent(request->site, member))
            add_process(out, member, !only || strcmp(member->process->id, only) == 0);
    }
    json_end_list(out);
    json_uint(out, "folded_processes", folded);
    api_remarks(out, follower);
    board_open(&board, follower, &request->site->histories, &request->site->sum,
               &(struct choice){only, TELEM_UNKNOWN});
    incomplete_banners_json(out, board.figures);
    stall_json(out, &board.verdicts);
    verdicts_json(out, &board.verdicts);
    spread_json(out, &board.verdicts);
    board_close(&board);
    json_end_line(out);
    return 0;
}
