/* The four formats that the reports of `compare` and `check` share. */
#include <math.h>

#include "base/json.h"
#include "gate/explanation.h"
#include "gate/print.h"
#include "text/escape.h"
#include "text/hosts.h"
#include "text/incomplete.h"
#include "text/names.h"

/* GitHub refuses a comment of more than 65,536 characters. */
#define MARKDOWN_TABLE_BYTES 55000
#define MARKDOWN_NOTE_BYTES 5000

enum { SCREENFUL = 20, MOST_MINOR_ROWS = 10, MOST_EXPLAINED = 10, LONGEST_EXPLAINED = 60 };
enum { ROOMY_WIDTH = 110, ROOMY_SUITE_WIDTH = 140 };
/* The columns with which every report starts. */
enum { PLACE_OF_RESULT, PLACE_OF_BENCHMARK, PLACE_OF_NAME };

static const struct {
    const char *name;
    const char *headline;
    enum colour colour;
    const char *junit_element;
} outcomes[OUTCOME_COUNT] = {
    [OUTCOME_PASS] = {"pass", "PASS", COLOUR_GREEN, "system-out"},
    [OUTCOME_FAIL] = {"fail", "FAIL", COLOUR_RED, "failure"},
    [OUTCOME_UNDECIDED] = {"undecided", "UNDECIDED", COLOUR_YELLOW, "error"},
};

static bool is_uint64(long double value)
{
    return value >= 0 && value <= UINT64_MAX && value == truncl(value);
}

struct quantity number_shown(long double value, enum dimension dimension)
{
    return is_uint64(value) ? units_value((uint64_t)value, dimension_unit(dimension))
                            : units_scaled((double)value, dimension_unit(dimension));
}

void number_spell(struct text *out, long double value)
{
    if (is_uint64(value))
        text_add_u64(out, (uint64_t)value);
    else if (isfinite((double)value))
        text_add_real(out, (double)value);
    else
        text_add(out, "null");
}

void verdict_tally(struct verdict *verdict, size_t count, const char *what)
{
    if (count)
        text_format(&verdict->summary, "%s%zu %s", verdict->summary.length ? ", " : "", count,
                    what);
}

void verdict_result_cell(struct cell *cell, const struct judged *judged, const char *word)
{
    text_add(&cell->text, word);
    cell->colour = judged->routine ? COLOUR_DIM : outcomes[judged->outcome].colour;
}

void verdict_json(struct text *out, const void *row)
{
    json_quote(out, outcomes[((const struct judged *)row)->outcome].name);
}

void print_part_of_world(struct text *out, const char *lead, const struct suite *suite)
{
    struct text ranks = {0};

    FOR_EACH_BENCHMARK (samples, suite)
        if (samples->count > 0 && ranks.length == 0)
            hosts_describe_part(&ranks, samples->at[0].snapshot);
    if (ranks.length > 0)
        text_format(out, "%s%s", lead, ranks.data);
    text_free(&ranks);
}

void print_incomplete(struct text *out, const char *source, const struct sample *sample)
{
    for (size_t i = 0; sample && telem_snapshot_incomplete(sample->snapshot, i); i++) {
        text_format(out, "%sA sample%s%s is ", out->length ? " " : "", source ? " of " : "",
                    source ? source : "");
        incomplete_sentence(out, sample->snapshot, i);
        text_add_char(out, '.');
    }
}

void print_in_benchmark(struct text *out, const char *benchmark)
{
    if (benchmark)
        text_format(out, "[%s] ", benchmark);
}

void verdict_explain(struct verdict *verdict, const struct judged *row, const char *name,
                     const char *change)
{
    if (!row->explanation.length || verdict->explained++ >= MOST_EXPLAINED)
        return;
    print_in_benchmark(&verdict->notes, row->benchmark);
    name_shorten(&verdict->notes, name, LONGEST_EXPLAINED);
    text_format(&verdict->notes, " %s%s %s%c", change,
                explanation_names_sites(&row->explanation) ? "" : ":", row->explanation.data, '\0');
}

static const char *next_note(const struct verdict *verdict, const char *note)
{
    size_t at = note ? (size_t)(note - verdict->notes.data) + strlen(note) + 1 : 0;

    return at < verdict->notes.length ? verdict->notes.data + at : NULL;
}

static const char *headline(const struct verdict *verdict)
{
    return verdict->unsure ? "COULD NOT TELL" : outcomes[verdict->outcome].headline;
}

static unsigned view_of(const struct verdict *verdict, size_t width)
{
    bool named = false;

    for (size_t i = 0; i < verdict->rows->count; i++)
        named |= ((const struct judged *)verdict->rows->at[i])->benchmark != NULL;
    if (width && width < (named ? ROOMY_SUITE_WIDTH : ROOMY_WIDTH))
        return VIEW_NARROW;
    return VIEW_ROOMY | (named ? VIEW_SUITE : 0);
}

/* Of a long suite's rows, every failure and the first few others that are not routine. */
static bool is_prominent(const struct verdict *verdict, const struct judged *row, size_t *minor)
{
    if (row->routine)
        return false;
    return verdict->benchmarks < 2 || row->outcome == OUTCOME_FAIL || row->changes_suite ||
           (*minor)++ < MOST_MINOR_ROWS;
}

static void print_headline(struct text *out, const struct verdict *verdict,
                           const struct style *style)
{
    style_add(out, style, outcomes[verdict->unsure ? OUTCOME_UNDECIDED : verdict->outcome].colour,
              "%s: %s", headline(verdict), verdict->summary.data);
    text_add_char(out, '\n');
}

/* The names need the width, so a row's benchmark stands above its line, and its note below. */
static void print_narrow(struct text *out, const struct table *table, const struct list *rows,
                         const struct style *style)
{
    const struct column *note_column = &table->columns[table->column_count - 2];
    const char *benchmark = NULL;
    struct text lines = {0};
    struct cell note = {0};

    table_print(&lines, table, style);

    const char *line = text_string(&lines);

    for (size_t i = 0; *line && i <= rows->count; i++) {
        const struct judged *row = i ? rows->at[i - 1] : NULL;
        size_t length = strcspn(line, "\n") + 1;

        if (row && row->benchmark != benchmark) {
            benchmark = row->benchmark;
            style_add(out, style, COLOUR_BOLD, "[%s]", benchmark ? benchmark : "*");
            text_add_char(out, '\n');
        }
        text_add_bytes(out, line, length);
        line += length;
        text_clear(&note.text);
        if (row)
            column_cell(&note, note_column, row);
        if (note.text.length) {
            style_add(out, style, COLOUR_NONE, "    %s", note.text.data);
            text_add_char(out, '\n');
        }
    }
    text_free(&note.text);
    text_free(&lines);
}

static void print_text(struct text *out, const struct verdict *verdict,
                       const struct verdict_style *how)
{
    struct table table = table_of(verdict->columns, view_of(verdict, how->style.width));
    bool folds = verdict->benchmarks > 1 && verdict->rows->count > SCREENFUL && !how->all;
    size_t minor = 0;
    struct list rows = {0};

    for (size_t i = 0; i < verdict->rows->count; i++) {
        if (!folds || is_prominent(verdict, verdict->rows->at[i], &minor)) {
            table_add_row(&table, verdict->rows->at[i]);
            list_add(&rows, verdict->rows->at[i]);
        }
    }

    size_t shown = rows.count;

    if (verdict->benchmarks > 1 && shown > SCREENFUL) {
        print_headline(out, verdict, &how->style);
        text_add_char(out, '\n');
    }
    if (table.view == VIEW_NARROW)
        print_narrow(out, &table, &rows, &how->style);
    else
        table_print(out, &table, &how->style);
    table_free(&table);
    free(rows.at);
    if (shown && shown < verdict->rows->count)
        text_format(out, "... and %zu more that did not fail; --all lists them\n",
                    verdict->rows->count - shown);
    if (shown)
        text_add_char(out, '\n');
    for (const char *note = NULL; (note = next_note(verdict, note));) {
        escape_terminal(out, note);
        text_add_char(out, '\n');
    }
    escape_terminal(out, verdict->doubt.data);
    if (verdict->doubt.length)
        text_add_char(out, '\n');
    print_headline(out, verdict, &how->style);
}

/* The row as "RESULT; HEADING: cell; ...", less its benchmark and name, which go to `name`. */
static void describe_row(struct text *out, struct text *name, const struct columns *columns,
                         const void *row)
{
    struct cell cell = {0};

    text_clear(out);
    text_clear(name);
    print_in_benchmark(name, ((const struct judged *)row)->benchmark);
    for (size_t i = 0; i < columns->count; i++) {
        if (!columns->at[i].heading || i == PLACE_OF_BENCHMARK)
            continue;
        text_clear(&cell.text);
        column_cell(&cell, &columns->at[i], row);
        if (i == PLACE_OF_RESULT)
            text_add(out, text_string(&cell.text));
        else if (i == PLACE_OF_NAME)
            text_add(name, text_string(&cell.text));
        else if (cell.text.length)
            text_format(out, "; %s: %s", columns->at[i].heading, cell.text.data);
    }
    text_free(&cell.text);
}

static size_t markdown_size(const struct verdict *verdict, const void *row)
{
    struct text cells = {0};
    struct text escaped = {0};

    describe_row(&cells, &cells, verdict->columns, row);
    escape_markdown(&escaped, cells.data);

    size_t size = escaped.length + strlen(" | ") * verdict->columns->count;

    text_free(&cells);
    text_free(&escaped);
    return size;
}

/* Prints the prominent rows or the others, as many as fit in `room`, and says if some do not. */
static void print_markdown_rows(struct text *out, const struct verdict *verdict, bool folded,
                                size_t *room)
{
    struct table table = table_of(verdict->columns, view_of(verdict, 0));
    size_t minor = 0;
    size_t count = 0;
    size_t left_out = 0;
    bool all_passed = true;

    for (size_t i = 0; i < verdict->rows->count; i++) {
        const struct judged *row = verdict->rows->at[i];

        if (is_prominent(verdict, row, &minor) == folded)
            continue;

        size_t size = left_out ? SIZE_MAX : markdown_size(verdict, row);

        count++;
        all_passed = all_passed && row->routine;
        if (size > *room) {
            left_out++;
            continue;
        }
        *room -= size;
        table_add_row(&table, row);
    }
    if (folded && count)
        text_format(out, "\n<details><summary>%zu %s</summary>\n", count,
                    all_passed ? "passed" : "more that did not fail");
    if (table.cell_count)
        text_add_char(out, '\n');
    table_print_markdown(out, &table);
    table_free(&table);
    if (left_out)
        text_format(out, "\n%zu more did not fit in a comment; the other formats list all.\n",
                    left_out);
    if (folded && count)
        text_add(out, "\n</details>\n");
}

static void print_markdown_notes(struct text *out, const struct verdict *verdict)
{
    size_t start = out->length;

    for (const char *note = NULL; (note = next_note(verdict, note));) {
        size_t before = out->length;

        text_add(out, before == start ? "\n- " : "- ");
        escape_markdown(out, note);
        text_add_char(out, '\n');
        if (out->length - start > MARKDOWN_NOTE_BYTES) {
            out->length = before;
            out->data[before] = '\0';
        }
    }
}

static void print_markdown(struct text *out, const struct verdict *verdict)
{
    size_t room = MARKDOWN_TABLE_BYTES;

    text_format(out, "**telem %s: %s**: ", verdict->command, headline(verdict));
    escape_markdown(out, verdict->summary.data);
    if (verdict->doubt.length)
        text_add(out, "\n\n> ");
    escape_markdown(out, verdict->doubt.data);
    text_add_char(out, '\n');
    print_markdown_rows(out, verdict, false, &room);
    print_markdown_notes(out, verdict);
    print_markdown_rows(out, verdict, true, &room);
    text_add_char(out, '\n'); /* or a report appended to this one would run into its last block */
}

static void print_test_case(struct text *out, const struct verdict *verdict, const char *name,
                            enum outcome outcome, const char *message)
{
    text_format(out, "    <testcase classname=\"telem.%s\" name=\"", verdict->command);
    escape_xml(out, name);
    text_format(out, "\" time=\"0\"><%s", outcomes[outcome].junit_element);
    if (outcome != OUTCOME_PASS) {
        text_format(out, " type=\"%s\" message=\"", outcomes[outcome].name);
        escape_xml(out, message);
        text_add_char(out, '"');
    }
    text_add_char(out, '>');
    escape_xml(out, message);
    text_format(out, "</%s></testcase>\n", outcomes[outcome].junit_element);
}

static void print_junit(struct text *out, const struct verdict *verdict)
{
    size_t doubts = verdict->doubt.length > 0;
    size_t tally[OUTCOME_COUNT] = {[OUTCOME_UNDECIDED] = doubts};
    struct text cases = {0};
    struct text message = {0};
    struct text name = {0};

    if (doubts)
        print_test_case(&cases, verdict, "the samples suffice", OUTCOME_UNDECIDED,
                        verdict->doubt.data);
    for (size_t i = 0; i < verdict->rows->count; i++) {
        const struct judged *row = verdict->rows->at[i];

        tally[row->outcome]++;
        describe_row(&message, &name, verdict->columns, row);
        if (row->explanation.length)
            text_format(&message, "; %s", row->explanation.data);
        print_test_case(&cases, verdict, name.data, row->outcome, message.data);
    }
    text_format(out,
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
                "  <testsuite name=\"telem %s\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" "
                "skipped=\"0\" time=\"0\">\n%s  </testsuite>\n</testsuites>\n",
                verdict->command, verdict->rows->count + doubts, tally[OUTCOME_FAIL],
                tally[OUTCOME_UNDECIDED], text_string(&cases));
    text_free(&cases);
    text_free(&message);
    text_free(&name);
}

static void print_json(struct text *out, const struct verdict *verdict)
{
    text_format(out, "{\"schema\":\"telemetry.%s/1\"", verdict->command);
    json_text(out, "verdict", outcomes[verdict->outcome].name);
    json_text(out, "summary", verdict->summary.data);
    json_text(out, "doubt", verdict->doubt.data);
    json_uint(out, "benchmarks", verdict->benchmarks);
    json_raw(out, NULL, verdict->members.data + strlen("{"));
    columns_json_list(out, verdict->rows_key, verdict->columns, VIEW_SUITE | VIEW_ROOMY,
                      verdict->rows->at, verdict->rows->count);
    json_end_line(out);
}

void verdict_print(struct text *out, struct verdict *verdict, const struct verdict_style *how)
{
    if (how->format == VERDICT_MARKDOWN)
        print_markdown(out, verdict);
    else if (how->format == VERDICT_JUNIT)
        print_junit(out, verdict);
    else if (how->format == VERDICT_JSON)
        print_json(out, verdict);
    else
        print_text(out, verdict, how);
    text_free(&verdict->notes);
    text_free(&verdict->summary);
    text_free(&verdict->doubt);
    text_free(&verdict->members);
}
