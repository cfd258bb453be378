#include "cli/help.h"

enum { PAGE_WIDTH = 80, COMMAND_COLUMN = 12, OPTION_COLUMN = 26, EXAMPLE_COLUMN = 6 };

static const char purpose[] =
    "Reads the counters, timers, launches and spans that programs record with libtelemetry, "
    "while they run or after they have ended. Results go to stdout, and remarks to stderr.";

static const char targets[] =
    "A TARGET is a PID, the path of a segment or saved copy, a job (all its processes, ended ones "
    "too) or a name (its live processes, else the latest ended one). The prefixes pid:, job: and "
    "name: settle an ambiguity. A folder means the saved copies in it, as one job; the TARGET '-' "
    "reads such copies from standard input. Several processes are summed. If there is only one "
    "process or job, TARGET may be left out, except for a reset. Segments are looked for in "
    "$TELEM_DIR, by default /dev/shm/telemetry-$UID.";

static const char statuses[] =
    "The exit status is 0 if all is well, 1 if a check failed, and 2 for anything else. 'telem "
    "run' returns its command's status, and 125 to 127 for its own failures.";

static const struct command_example first_steps[] = {
    {"telem run -- ./app", "Run a program and see what it recorded."},
    {"telem snapshot trainer --reset", "Show a running program's figures, and start afresh."},
    {"telem top", "Watch every process live."},
    {0},
};

/* Continues a line that has reached `indent`. */
static void add_wrapped(struct text *out, const char *words, size_t indent)
{
    size_t column = indent;

    while (*words) {
        size_t length = strcspn(words, " \n");

        if (column > indent && column + 1 + length >= PAGE_WIDTH) {
            text_add_char(out, '\n');
            text_pad(out, indent);
            column = indent;
        } else if (column > indent) {
            text_add_char(out, ' ');
            column++;
        }
        text_add_bytes(out, words, length);
        column += length;
        words += length;
        if (*words == '\n') {
            text_add(out, "\n\n");
            text_pad(out, indent);
            column = indent;
        }
        words += strspn(words, " \n");
    }
    text_add_char(out, '\n');
}

static void add_paragraph(struct text *out, const char *words)
{
    text_add_char(out, '\n');
    add_wrapped(out, words, 0);
}

static void add_entry(struct text *out, const char *tag, const char *meaning, size_t column)
{
    size_t used = 2 + strlen(tag);

    text_format(out, "  %s%s", tag, used + 2 > column ? "\n" : "");
    text_pad(out, used + 2 > column ? column : column - used);
    add_wrapped(out, meaning, column);
}

const struct markup terminal_markup = {add_paragraph, add_entry};

static void add_examples(struct text *out, const struct markup *markup,
                         const struct command_example *example)
{
    markup->paragraph(out, "Examples:");
    for (; example && example->line; example++)
        markup->entry(out, example->line, example->purpose, EXAMPLE_COLUMN);
}

void help_overview(struct text *out, const struct markup *markup)
{
    markup->paragraph(out, purpose);
    markup->paragraph(out, "Commands:");
    for (size_t i = 0; command_at(i); i++)
        markup->entry(out, command_at(i)->name, command_at(i)->summary, COMMAND_COLUMN);
    markup->paragraph(out, targets);
    markup->paragraph(out, statuses);
    add_examples(out, markup, first_steps);
    markup->paragraph(out, "'telem COMMAND --help' gives a command's options and more examples.");
}

static void add_columns(struct text *out, const struct markup *markup,
                        const struct columns *columns)
{
    struct text tag = {0};

    text_format(&tag, "%s (the column, and its key in JSON):", columns->title);
    markup->paragraph(out, tag.data);
    for (const struct column *column = columns->at; column < columns->at + columns->count;
         column++) {
        /* Blanks in front of a heading only widen its column. */
        const char *heading = column->heading ? column->heading + strspn(column->heading, " ") : "";

        text_clear(&tag);
        text_format(&tag, "%s%s%s", heading, *heading && column->key ? ", " : "",
                    column->key ? column->key : "");
        if (column->help)
            markup->entry(out, tag.data, column->help, OPTION_COLUMN);
    }
    text_free(&tag);
}

void help_command(struct text *out, const struct markup *markup, const struct command *command)
{
    const struct command_option *option;
    struct text tag = {0};

    markup->paragraph(out, command->description ? command->description : command->summary);
    markup->paragraph(out, "Options:");
    for (size_t i = 0; (option = command_option_at(command, i)); i++, text_clear(&tag)) {
        text_format(&tag, option->letter ? "-%c, " : "    ", option->letter);
        text_format(&tag, option->value ? "--%s %s" : "--%s", option->name, option->value);
        markup->entry(out, tag.data, option->help, OPTION_COLUMN);
    }
    text_free(&tag);
    markup->entry(out, "-h, --help", "show this help", OPTION_COLUMN);
    for (size_t i = 0; command->columns && command->columns[i]; i++)
        add_columns(out, markup, command->columns[i]);
    if (markup == &terminal_markup && strstr(command->usage, "TARGET"))
        markup->paragraph(out, targets);
    add_examples(out, markup, command->examples);
}
