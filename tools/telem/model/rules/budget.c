#include "model/rules/budget.h"

#include "base/memory.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define ONE_DIVISION "a rule divides only once; make two rules of it"

static const struct relation {
    const char *spelling;
    unsigned accepts;
} relations[] = {
    {"<=", ACCEPT_LESS | ACCEPT_EQUAL},
    {"\u2264", ACCEPT_LESS | ACCEPT_EQUAL},
    {">=", ACCEPT_GREATER | ACCEPT_EQUAL},
    {"\u2265", ACCEPT_GREATER | ACCEPT_EQUAL},
    {"!=", ACCEPT_LESS | ACCEPT_GREATER},
    {"\u2260", ACCEPT_LESS | ACCEPT_GREATER},
    {"==", ACCEPT_EQUAL},
    {"=", ACCEPT_EQUAL},
    {"<", ACCEPT_LESS},
    {">", ACCEPT_GREATER},
};

/* Word processors and chat programs curl the quotes of what is pasted through them. */
static const struct quotes {
    const char *open;
    const char *close;
} quote_pairs[] = {{"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}};

struct parser {
    const char *at;
    char *strings;         /* the next free byte of the rule's */
    telem_label *labels;   /* the next free one of the rule's */
    const char **excepted; /* likewise */
    char cause[CAUSE_SIZE];
};

static bool looking_at(const struct parser *parser, const char *token)
{
    return strncmp(parser->at, token, strlen(token)) == 0;
}

static bool take(struct parser *parser, const char *token)
{
    parser->at += blank_length(parser->at);
    if (!looking_at(parser, token))
        return false;
    parser->at += strlen(token);
    return true;
}

static bool expected(struct parser *parser, const char *what)
{
    if (!*parser->at)
        return fail_with(parser->cause, "expected %s, but the line ends", what);
    return fail_with(parser->cause, "expected %s, but found '%.60s'", what, parser->at);
}

static const struct relation *relation_ahead(const struct parser *parser)
{
    for (size_t i = 0; i < sizeof relations / sizeof *relations; i++)
        if (looking_at(parser, relations[i].spelling))
            return &relations[i];
    return NULL;
}

static bool parse_escape(struct parser *parser)
{
    const char *at = parser->at;

    if (at[0] == 'x' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]) &&
        !looking_at(parser, "x00")) {
        *parser->strings++ = (char)strtoul((char[]){at[1], at[2], '\0'}, NULL, 16);
        parser->at += 3;
        return true;
    }

    static const char letters[] = "nt\\\"'";
    const char *letter = *at ? strchr(letters, *at) : NULL;

    if (!letter)
        return expected(parser, "\\, \", ', n, t or xNN after a backslash");
    *parser->strings++ = "\n\t\\\"'"[letter - letters];
    parser->at++;
    return true;
}

static bool parse_quoted(struct parser *parser, const char *close)
{
    while (!looking_at(parser, close)) {
        char next = *parser->at;

        if (!next)
            return expected(parser, "a closing quote");
        parser->at++;
        if (next != '\\')
            *parser->strings++ = next;
        else if (!parse_escape(parser))
            return false;
    }
    parser->at += strlen(close);
    return true;
}

static bool parse_bare(struct parser *parser, const char *what)
{
    const char *start = parser->at;

    while (!strchr(NAME_DELIMITERS, *parser->at) && !blank_length(parser->at) &&
           !relation_ahead(parser))
        *parser->strings++ = *parser->at++;
    return parser->at != start || expected(parser, what);
}

static bool parse_name(struct parser *parser, const char *what, const char **name)
{
    const struct quotes *quotes = NULL;

    for (size_t i = 0; !quotes && i < sizeof quote_pairs / sizeof *quote_pairs; i++)
        if (take(parser, quote_pairs[i].open))
            quotes = &quote_pairs[i];
    *name = parser->strings;
    if (quotes ? !parse_quoted(parser, quotes->close) : !parse_bare(parser, what))
        return false;
    *parser->strings++ = '\0';
    return true;
}

static bool add_label(struct parser *parser, struct figure *term, telem_label label)
{
    bool is_precision = term->of >= TELEM_KIND_KERNEL && strcmp(label.key, "precision") == 0;
    bool repeated = is_precision && term->precision;

    if (term->label_count == 2 * (size_t)TELEM_MAX_KEYS)
        return fail_with(parser->cause, "a metric has at most %d labels", TELEM_MAX_KEYS);
    for (size_t i = 0; i < term->label_count; i++)
        repeated = repeated || strcmp(term->labels[i].key, label.key) == 0;
    if (repeated)
        return fail_with(parser->cause, "the label '%.60s' is given twice; keep one", label.key);
    if (is_precision) {
        term->precision = label.value;
    } else {
        *parser->labels++ = label;
        term->label_count++;
    }
    return true;
}

static bool parse_labels(struct parser *parser, struct figure *term)
{
    if (!take(parser, "{"))
        return true;
    while (!take(parser, "}")) {
        telem_label label;

        if (!parse_name(parser, "a label or '}'", &label.key))
            return false;
        if (!take(parser, "="))
            return expected(parser, "'=' after the label");
        if (!parse_name(parser, "the label's value", &label.value) ||
            !add_label(parser, term, label))
            return false;
        if (!take(parser, ",") && *parser->at != '}')
            return expected(parser, "',' or '}'");
    }
    return true;
}

static bool parse_call(struct parser *parser, struct figure *term, const char *function)
{
    term->name = NULL;
    if (!figure_set_function(term, function))
        return fail_with(
            parser->cause,
            "unknown function '%.60s'; timers take count, mean, total, max, open, "
            "open_count or p0 to p100, kernels launches, kernel_mean, kernel_total, kernel_max or "
            "kernel_p0 to kernel_p100, runs wall_time, cpu_time or peak_memory, "
            "and jobs stalled; rank_max, "
            "rank_min and rank_median go around one of those",
            function);
    if (figure_is_of_run(term) || term->kind == FIGURE_STALLED)
        return take(parser, ")") || expected(parser, "')', since this function takes no name");
    if (figure_name_is_optional(term) && take(parser, ")"))
        return true;
    if (!parse_name(parser, "a metric's name", &term->name))
        return false;
    if (!figure_is_of_open_spans(term) && !parse_labels(parser, term))
        return false;
    return take(parser, ")") ||
           expected(parser, "')' (a name with spaces or punctuation goes in quotes)");
}

/* Takes a word in any case, if a name or the line's end follows it. */
static bool take_keyword(struct parser *parser, const char *keyword)
{
    size_t length = strlen(keyword);

    parser->at += blank_length(parser->at);
    if (strncasecmp(parser->at, keyword, length) != 0)
        return false;

    const char *after = parser->at + length;

    if (*after && !blank_length(after) && !strchr("\"'", *after))
        return false;
    parser->at = after;
    return true;
}

/* Tables spell a path as `step > forward`, where a rule has a limit after the sign. */
static bool path_goes_on(const char *at)
{
    at += blank_length(at);
    if (*at != '>')
        return false;
    at++;
    at += blank_length(at);
    return isalpha((unsigned char)*at) || *at == '"';
}

static bool parse_span(struct parser *parser, const struct figure *term, const char **span)
{
    if (figure_is_of_run(term) || term->kind >= FIGURE_PERCENTILE)
        return fail_with(parser->cause, "only counters, counts, totals and means are kept by span; "
                                        "use one of those, or leave out 'in'");
    if (!parse_name(parser, "a span's name after 'in'", span))
        return false;
    if (path_goes_on(parser->at))
        return fail_with(parser->cause,
                         "'in' takes one span, and no path; name only the innermost, "
                         "which is found at any depth");
    return true;
}

static bool parse_exception(struct parser *parser, struct figure *term)
{
    const char *span = "";

    if (!take_keyword(parser, "in"))
        return expected(parser, "'in' and a span's name after 'except'");
    if (!parse_span(parser, term, &span))
        return false;
    if (term->span && strcmp(term->span, span) == 0)
        return fail_with(parser->cause,
                         "nothing is in '%.60s' except in itself; name a span inside it", span);
    *parser->excepted++ = span;
    term->excepted_count++;
    return true;
}

/* [in SPAN] [except in SPAN]... */
static bool parse_place(struct parser *parser, struct figure *term)
{
    if (take_keyword(parser, "in") && !parse_span(parser, term, &term->span))
        return false;
    while (take_keyword(parser, "except"))
        if (!parse_exception(parser, term))
            return false;
    if (term->excepted_count && take(parser, ","))
        return fail_with(parser->cause, "repeat 'except in' for each span, without a comma");
    return true;
}

static bool parse_term(struct parser *parser, struct figure *term)
{
    *term = (struct figure){
        .kind = FIGURE_VALUE, .labels = parser->labels, .excepted = parser->excepted};
    if (!parse_name(parser, "a metric's name", &term->name))
        return false;

    bool parsed =
        take(parser, "(") ? parse_call(parser, term, term->name) : parse_labels(parser, term);

    return parsed && parse_place(parser, term);
}

/* Takes such as "rank_max(". A metric may have the same name. */
static enum across take_across(struct parser *parser)
{
    const char *start = parser->at + blank_length(parser->at);

    for (enum across across = ACROSS_MAX; across < ACROSS_COUNT; across++) {
        size_t length = strlen(across_name(across));

        if (strncasecmp(start, across_name(across), length) != 0)
            continue;
        parser->at = start + length;
        if (take(parser, "("))
            return across;
    }
    parser->at = start;
    return ACROSS_NONE;
}

static bool parse_term_of_rank(struct parser *parser, struct rule *rule)
{
    struct figure *term = &rule->terms[rule->term_count++];

    if (take_across(parser))
        return fail_with(parser->cause, "a rank has no ranks; to compare two, write as in "
                                        "rank_max(mean(step)) / rank_median(mean(step))");
    if (!parse_term(parser, term))
        return false;
    if (figure_is_of_run(term))
        return fail_with(parser->cause, "%s() is of the whole command, and a rank has none",
                         figure_function(term));
    if (term->kind == FIGURE_STALLED)
        return fail_with(parser->cause, "stalled() is of the whole job; use it by itself");
    return true;
}

/* FIGURE, rank_max(FIGURE) or rank_max(FIGURE / FIGURE) */
static bool parse_operand(struct parser *parser, struct rule *rule)
{
    enum across across = take_across(parser);

    rule->across[rule->term_count] = across;
    if (!across)
        return parse_term(parser, &rule->terms[rule->term_count++]);
    if (!parse_term_of_rank(parser, rule))
        return false;
    if (rule->term_count == 1 && take(parser, "/")) {
        rule->divides_in_rank = true;
        if (!parse_term_of_rank(parser, rule))
            return false;
    }
    if (take(parser, "/"))
        return fail_with(parser->cause, ONE_DIVISION);
    if (!take(parser, ")"))
        return expected(parser, "')'");
    if (take_keyword(parser, "in") || take_keyword(parser, "except"))
        return fail_with(parser->cause,
                         "the spans go inside the brackets, as in "
                         "%s(download_bytes in forward)",
                         across_name(across));
    return true;
}

/* Cuts the comment and the blanks before it off the line, of which `rest` is the end. */
static void cut_comment(char *rest)
{
    rest[strcspn(rest, "#")] = '\0';
    for (; *rest; rest++) {
        if (rest[blank_length(rest)] == '\0') {
            *rest = '\0';
            return;
        }
        rest += blank_length(rest);
    }
}

static bool parse_rule(struct parser *parser, struct rule *rule)
{
    const telem_metric *const unseen[2] = {NULL, NULL};
    enum dimension dimension;

    do {
        if (!parse_operand(parser, rule))
            return false;
    } while (rule->term_count < 2 && take(parser, "/"));
    if (take(parser, "/"))
        return fail_with(parser->cause, ONE_DIVISION);
    parser->at += blank_length(parser->at);

    const struct relation *relation = relation_ahead(parser);

    if (!relation || looking_at(parser, "=<") || looking_at(parser, "=>") ||
        looking_at(parser, "<>"))
        return expected(parser, "<, <=, ==, !=, >= or > (a name with spaces or punctuation goes in "
                                "quotes)");
    parser->at += strlen(relation->spelling);
    rule->accepts = relation->accepts;
    cut_comment(rule->text + (parser->at - rule->text));
    if (!*parser->at)
        return expected(parser, "a limit");
    return amount_parse(parser->at, rule_dimension(rule, unseen), &rule->limit, parser->cause) &&
           rule_check_units(rule, unseen, &dimension, parser->cause);
}

static bool add_rule(struct budget *budget, const char *text, size_t length, size_t line,
                     telem_error *error)
{
    struct rule *rule = &budget->rules[budget->rule_count++];
    size_t equals = 0;

    for (size_t i = 0; i < length; i++)
        equals += text[i] == '=';

    /*
     * The parsed names follow the line in one buffer. No name grows by parsing, and each one's NUL
     * has a delimiter or the line's end to replace.
     */
    char *buffer = memory_zeroed(2, length + 1);
    size_t most_exceptions = length / strlen("except in");

    memcpy(buffer, text, length);
    *rule = (struct rule){.line = line,
                          .text = buffer,
                          .labels = memory_zeroed(equals, sizeof *rule->labels),
                          .excepted = memory_zeroed(most_exceptions, sizeof *rule->excepted)};
    if (budget->scopes.count)
        rule->scope = budget->scopes.at[budget->scopes.count - 1];

    struct parser parser = {.at = buffer,
                            .strings = buffer + length + 1,
                            .labels = rule->labels,
                            .excepted = rule->excepted};

    return parse_rule(&parser, rule) || input_error(error, budget->name, line, "%s", parser.cause);
}

/* A rule, too, may start with a bracket, but it ends with a limit. */
static bool parse_scope(struct scope *scope, char *line)
{
    struct parser parser = {.at = line, .strings = scope->pattern};
    const char *name;

    take(&parser, "[");
    parser.at += blank_length(parser.at);
    for (size_t i = 0; i < sizeof quote_pairs / sizeof *quote_pairs; i++)
        scope->literal |= looking_at(&parser, quote_pairs[i].open);
    if (scope->literal)
        return parse_name(&parser, "", &name) && take(&parser, "]") &&
               (take(&parser, "#") || !*parser.at);
    cut_comment(line);

    char *last = line + strlen(line) - 1;

    if (*last != ']')
        return false;
    *last = '\0';
    cut_comment(line);
    stpcpy(scope->pattern, parser.at);
    return *scope->pattern;
}

static bool add_line(struct budget *budget, const char *text, size_t length, size_t line,
                     telem_error *error)
{
    if (*text != '[')
        return add_rule(budget, text, length, line, error);

    struct scope *scope = memory_zeroed(1, sizeof *scope + length);
    char *copy = memcpy(memory_zeroed(length + 1, 1), text, length);
    bool is_scope = parse_scope(scope, copy);

    free(copy);
    if (is_scope) {
        list_add(&budget->scopes, scope);
        return true;
    }
    free(scope);
    return add_rule(budget, text, length, line, error) ||
           input_error(error, budget->name, line,
                       "expected a scope alone on its line, such as [matmul/*] or [\"one name\"]");
}

bool scope_covers(const struct scope *scope, const char *benchmark)
{
    const char *name = benchmark ? benchmark : "";

    /* pytest's names have brackets, which should need no escaping. */
    return !scope || strcmp(scope->pattern, name) == 0 ||
           (!scope->literal && fnmatch(scope->pattern, name, 0) == 0);
}

bool budget_parse(struct budget *budget, const struct text_file *file, telem_error *error)
{
    size_t capacity = 0;
    size_t line = 1;

    *budget = (struct budget){.name = file->name};
    for (const char *at = file->text; *at; line++) {
        at += blank_length(at);

        size_t length = strcspn(at, "\n");

        budget->rules =
            memory_reserve(budget->rules, &capacity, budget->rule_count + 1, sizeof *budget->rules);
        if (length > 0 && *at != '#' && !add_line(budget, at, length, line, error)) {
            budget_release(budget);
            return false;
        }
        at += length + (at[length] == '\n');
    }
    if (budget->rule_count > 0)
        return true;
    budget_release(budget);
    return input_error(error, file->name, 0,
                       "holds no rule; add one, such as 'download_bytes == 0', or write a first "
                       "file with --init");
}

bool budget_read(struct budget *budget, const char *path, telem_error *error)
{
    struct text_file file = {0};
    bool parsed = text_file_read(&file, path, BUDGET_FILE_LIMIT_MIB, error) &&
                  budget_parse(budget, &file, error);

    free(file.text);
    return parsed;
}

static bool has_figure(const struct budget *budget, enum figure_kind kind)
{
    for (const struct rule *rule = budget->rules; rule < budget->rules + budget->rule_count; rule++)
        for (size_t i = 0; i < rule->term_count; i++)
            if (rule->terms[i].kind == kind)
                return true;
    return false;
}

bool budget_asks_for_stall(const struct budget *budget)
{
    return has_figure(budget, FIGURE_STALLED);
}

bool budget_needs_verdicts(const struct budget *budget)
{
    return budget_asks_for_stall(budget) || has_figure(budget, FIGURE_OPEN) ||
           has_figure(budget, FIGURE_OPEN_COUNT);
}

bool budget_is_by_rank(const struct budget *budget)
{
    for (size_t i = 0; i < budget->rule_count; i++)
        if (rule_is_by_rank(&budget->rules[i]))
            return true;
    return false;
}

void budget_release(struct budget *budget)
{
    for (size_t i = 0; i < budget->rule_count; i++) {
        free(budget->rules[i].text);
        free(budget->rules[i].labels);
        free((void *)budget->rules[i].excepted);
    }
    free(budget->rules);
    list_free_all(&budget->scopes);
    *budget = (struct budget){0};
}
