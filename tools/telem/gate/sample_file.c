#include "gate/sample_file.h"

#include "gate/foreign.h"

/* Whether the fault at `offset` is a bracket that follows a comma. */
static bool is_trailing_comma(const struct text_file *file, size_t offset)
{
    if (offset >= file->length || !strchr("]}", file->text[offset]))
        return false;
    while (offset > 0 && strchr(" \t\n", file->text[offset - 1]))
        offset--;
    return offset > 0 && file->text[offset - 1] == ',';
}

/* Between snapshots: a comment, or the fence of a Markdown block that was copied whole. */
static bool starts_aside(const char *text)
{
    return *text == '#' || strncmp(text, "//", 2) == 0 || strncmp(text, "```", 3) == 0;
}

/* Whether the text has this key, which comes with its quotes, at any depth. */
static bool has_key(const char *text, size_t length, const char *quoted)
{
    const char *end = text + length;
    const char *at = memmem(text, length, quoted, strlen(quoted));

    while (at) {
        at += strlen(quoted);
        if (at[strspn(at, " \t\n")] == ':')
            return true;
        at = memmem(at, (size_t)(end - at), quoted, strlen(quoted));
    }
    return false;
}

/* Unless `expects_snapshot`, the harnesses come first, which spares their files a second parse. */
static bool parse_sample(struct suite *suite, const struct text_file *file, size_t *at,
                         bool expects_snapshot, telem_error *error)
{
    enum foreign foreign = expects_snapshot ? FOREIGN_NOT : foreign_parse(suite, file, at, error);

    if (foreign != FOREIGN_NOT)
        return foreign == FOREIGN_READ;

    size_t length = 0;
    telem_error cause;
    telem_snapshot *snapshot =
        telem_snapshot_from_json(file->text + *at, file->length - *at, &length, &cause);
    if (!snapshot && expects_snapshot)
        foreign = foreign_parse(suite, file, at, error);
    if (foreign != FOREIGN_NOT)
        return foreign == FOREIGN_READ;
    suite->is_first_release |= snapshot && !has_key(file->text + *at, length, "\"incomplete\"");
    *at += length;
    if (!snapshot)
        return input_error(error, file->name, text_file_line(file, *at), "%s",
                           is_trailing_comma(file, *at)
                               ? "not JSON: a comma before a closing bracket; remove it"
                               : cause.message);
    suite_add(suite, sample_of(snapshot));
    return true;
}

bool suite_parse(struct suite *suite, const struct text_file *file, telem_error *error)
{
    bool has_snapshots = has_key(file->text, file->length, "\"schema\"");
    bool in_array = false;

    for (size_t at = 0; at < file->length;) {
        size_t blank = blank_length(file->text + at);
        char next = file->text[at];

        if (blank || next == '\n' || next == ',') {
            at += blank ? blank : 1;
        } else if (starts_aside(file->text + at)) {
            at += strcspn(file->text + at, "\n");
        } else if (next == (in_array ? ']' : '[')) {
            in_array = !in_array;
            at++;
        } else if (!parse_sample(suite, file, &at, has_snapshots, error)) {
            return false;
        }
    }
    if (in_array)
        return input_error(error, file->name, text_file_line(file, file->length - 1),
                           "the array is not closed, so the file may be cut short; end it with ]");
    if (keyed_count(&suite->benchmarks) == 0)
        return input_error(error, file->name, 0,
                           "holds no snapshot; collect some with 'telem bench -o FILE -- COMMAND'");
    return true;
}
