#include "cli/arguments.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>

#include "base/list.h"
#include "cli/message.h"
#include "model/rules/amount.h"

/* What getopt_long() returns for an operand, and for the first option by its long name. */
enum { CODE_OPERAND = 1, CODE_FIRST_LONG = 256 };

/* The option that getopt_long() means, or `option_count`. */
static size_t index_of_code(const struct arguments *arguments, int code)
{
    for (size_t i = 0; i < arguments->option_count; i++) {
        char letter = command_option_at(arguments->command, i)->letter;

        if (code == CODE_FIRST_LONG + (int)i || (letter && code == letter))
            return i;
    }
    return arguments->option_count;
}

static size_t index_of_name(const struct arguments *arguments, const char *name)
{
    for (size_t i = 0; i < arguments->option_count; i++)
        if (strcmp(command_option_at(arguments->command, i)->name, name) == 0)
            return i;
    fail("bug: 'telem %s' asks for --%s, which it does not declare", arguments->command->name,
         name);
    abort();
}

static int refuse_option(const struct arguments *arguments, const char *word)
{
    const struct command_option *option =
        command_option_at(arguments->command, index_of_code(arguments, optopt));

    if (!option)
        return fail_usage(arguments, "unknown option '%s'", word);
    if (option->value)
        return fail_usage(arguments, "--%s needs a value: %s", option->name, option->value);
    return fail_usage(arguments, "--%s takes no value", option->name);
}

/* Returns the index of the first word that is left over, or a negative number. */
static int read_options(struct arguments *arguments, int argc, char **argv, const char *letters,
                        const struct option *options)
{
    const struct command *command = arguments->command;

    optind = 0;
    for (int word = 1;; word = optind) {
        int code = getopt_long(argc, argv, letters, options, NULL);

        if (code == -1)
            return optind;
        if (code == '?' || code == ':') {
            refuse_option(arguments, argv[word]);
            return -1;
        }
        if (code == CODE_OPERAND && command->takes_program && command->max_operands == 0)
            return word;
        if (code == CODE_OPERAND)
            arguments->operands[arguments->operand_count++] = optarg;
        else if (code == 'h')
            arguments->wants_help = true;
        else
            list_add(&arguments->given[index_of_code(arguments, code)], optarg);
    }
}

static int parse_options(struct arguments *arguments, int argc, char **argv)
{
    struct option *options = memory_zeroed(arguments->option_count + 2, sizeof(*options));
    struct text letters = {0};

    text_add(&letters, "-:h");
    options[arguments->option_count] = (struct option){"help", no_argument, NULL, 'h'};
    for (size_t i = 0; i < arguments->option_count; i++) {
        const struct command_option *option = command_option_at(arguments->command, i);

        options[i] = (struct option){option->name, option->value ? required_argument : no_argument,
                                     NULL, CODE_FIRST_LONG + (int)i};
        if (option->letter)
            text_format(&letters, "%c%s", option->letter, option->value ? ":" : "");
    }

    int rest = read_options(arguments, argc, argv, letters.data, options);
    free(options);
    text_free(&letters);
    return rest;
}

bool arguments_parse(struct arguments *arguments, const struct command *command, int argc,
                     char **argv)
{
    *arguments = (struct arguments){command, memory_zeroed((size_t)argc + 1, sizeof(char *))};
    while (command_option_at(command, arguments->option_count))
        arguments->option_count++;
    arguments->given = memory_zeroed(arguments->option_count, sizeof(*arguments->given));

    int rest = parse_options(arguments, argc, argv);
    if (rest < 0 || arguments->wants_help)
        return rest >= 0;
    if (command->takes_program && rest < argc)
        arguments->program = argv + rest;
    while (!command->takes_program && rest < argc)
        arguments->operands[arguments->operand_count++] = argv[rest++];
    if (arguments->operand_count < command->min_operands)
        return refuse("too few arguments; usage: telem %s %s", command->name, command->usage);
    if (arguments->operand_count > command->max_operands)
        return refuse("unexpected argument '%s'; usage: telem %s %s",
                      arguments->operands[command->max_operands], command->name, command->usage);
    return true;
}

void arguments_free(struct arguments *arguments)
{
    for (size_t i = 0; i < arguments->option_count; i++)
        free(arguments->given[i].at);
    free(arguments->given);
    free(arguments->operands);
}

const char *const *option_values(const struct arguments *arguments, const char *name, size_t *count)
{
    const struct list *given = &arguments->given[index_of_name(arguments, name)];

    *count = given->count;
    return (const char *const *)given->at;
}

bool option_given(const struct arguments *arguments, const char *name)
{
    return arguments->given[index_of_name(arguments, name)].count > 0;
}

const char *option_value(const struct arguments *arguments, const char *name)
{
    const struct list *given = &arguments->given[index_of_name(arguments, name)];

    return given->count ? given->at[given->count - 1] : NULL;
}

#define UNIT_ADVICE "durations take ns, us, ms, s, min or h, as in 500ms"

const char *duration_parse(const char *word, uint64_t *ns)
{
    char *name;
    long double number = strtold(word, &name);

    if (name == word || name != word + strspn(word, "0123456789."))
        return "not a duration; " UNIT_ADVICE;
    name += strspn(name, " ");
    if (!*name)
        return "no unit; " UNIT_ADVICE;

    /* In a budget "m" could mean millions; here only a duration can be meant. */
    struct amount unit = amount_of_unit(strcmp(name, "m") == 0 ? "min" : name);
    long double scaled = roundl(number * unit.value);

    if (unit.dimension != DIMENSION_TIME)
        return "unknown unit; " UNIT_ADVICE;
    if (scaled < 1)
        return "too short; the least is 1ns";
    if (scaled > 3600e15)
        return "too long; the most is 1000000h";
    *ns = (uint64_t)scaled;
    return NULL;
}

bool option_duration(const struct arguments *arguments, const char *name, uint64_t *ns)
{
    const char *word = option_value(arguments, name);
    const char *fault = word ? duration_parse(word, ns) : NULL;

    if (fault)
        fail("--%s '%s': %s", name, word, fault);
    return !fault;
}

bool option_integer(const struct arguments *arguments, const char *name, uint64_t lowest,
                    uint64_t highest, uint64_t *value)
{
    const char *word = option_value(arguments, name);
    char *end;
    uint64_t parsed;

    if (!word)
        return true;
    errno = 0;
    parsed = strtoull(word, &end, 10);
    if (!isdigit((unsigned char)*word) || *end || errno || parsed < lowest || parsed > highest) {
        fail("--%s '%s': expected a whole number from %" PRIu64 " to %" PRIu64, name, word, lowest,
             highest);
        return false;
    }
    *value = parsed;
    return true;
}

/* The position of `word` among the option's choices. Says why if it returns -1. */
static int find_choice(const struct arguments *arguments, const char *name, const char *word)
{
    const char *choices =
        command_option_at(arguments->command, index_of_name(arguments, name))->value;
    const char *choice = choices;

    for (int position = 0; *choice; position++) {
        size_t length = strcspn(choice, "|");

        if (length == strlen(word) && strncmp(choice, word, length) == 0)
            return position;
        choice += length + (choice[length] == '|');
    }
    fail("--%s '%s': expected one of %s", name, word, choices);
    return -1;
}

bool option_choice(const struct arguments *arguments, const char *name, int *index)
{
    const char *word = option_value(arguments, name);

    if (!word)
        return true;
    *index = find_choice(arguments, name, word);
    return *index >= 0;
}

bool option_choices(const struct arguments *arguments, const char *name, unsigned *bits)
{
    size_t count;
    const char *const *words = option_values(arguments, name, &count);

    for (size_t i = 0; i < count; i++) {
        int position = find_choice(arguments, name, words[i]);

        if (position < 0)
            return false;
        *bits |= 1U << position;
    }
    return true;
}

int fail_usage(const struct arguments *arguments, const char *format, ...)
{
    struct text message = {0};
    va_list values;

    va_start(values, format);
    text_vformat(&message, format, values);
    va_end(values);
    fail("%s; see 'telem %s --help'", text_string(&message), arguments->command->name);
    text_free(&message);
    return STATUS_ERROR;
}
