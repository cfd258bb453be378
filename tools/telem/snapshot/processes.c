#include <stdlib.h>

#include "base/json.h"
#include "model/processes.h"
#include "snapshot/snapshot.h"
#include "text/metric_columns.h"
#include "text/table.h"
#include "text/units.h"

static uint64_t count_folded(const telem_reader *reader)
{
    const telem_process *process;
    uint64_t count = 0;

    for (size_t i = 0; (process = telem_reader_process(reader, i)); i++)
        count += process->folded;
    return count;
}

void processes_text(struct text *out, const telem_reader *reader, const struct style *style)
{
    struct table table = table_of(&process_columns, PROCESS_JOB | PROCESS_SEGMENT);
    uint64_t dropped = telem_reader_dropped_processes(reader);
    uint64_t folded = count_folded(reader);
    size_t count;
    size_t *indexes = processes_by_rank(reader, &count);

    for (size_t i = 0; i < count; i++) {
        const telem_process *process = telem_reader_process(reader, indexes[i]);

        if (!process->folded)
            table_add_row(&table, process);
    }
    table_print(out, &table, style);
    if (folded)
        text_format(out, "and %s folded\n", units_count(folded).text);
    table_free(&table);
    free(indexes);
    if (!dropped)
        return;

    bool is_saved = count > 0 && telem_reader_process(reader, 0)->saved;
    style_add(out, style, COLOUR_RED,
              "incomplete: %s lack %s %s; 'telem snapshot %s' gives the way out",
              is_saved ? "the copies" : "running jobs", units_count(dropped).text,
              PLURAL(dropped, "process", "processes"), is_saved ? "TARGET" : "job:JOB");
    text_add_char(out, '\n');
}

void processes_json(struct text *out, const telem_reader *reader)
{
    size_t count;
    size_t *indexes = processes_by_rank(reader, &count);

    json_begin(out, NULL);
    json_text(out, "schema", "telemetry.list/1");
    json_begin_list(out, "processes");
    for (size_t i = 0; i < count; i++) {
        const telem_process *process = telem_reader_process(reader, indexes[i]);

        if (process->folded)
            continue;
        json_begin(out, NULL);
        columns_json(out, &process_columns, PROCESS_JOB | PROCESS_SEGMENT, process);
        json_end(out);
    }
    json_end_list(out);
    json_uint(out, "folded_processes", count_folded(reader));
    json_begin(out, "dropped");
    json_uint(out, "processes", telem_reader_dropped_processes(reader));
    json_end(out);
    json_end_line(out);
    free(indexes);
}
