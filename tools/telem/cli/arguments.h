/* A command's parsed arguments. Options are asked for by their long names. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "cli/command.h"

struct arguments {
    const struct command *command;
    const char **operands; /* ends with NULL, so operands[0] is an optional TARGET */
    size_t operand_count;
    char **program; /* all that follows the first "--", ending with NULL; NULL if nothing does */
    bool wants_help;
    struct list *given; /* the values of each option */
    size_t option_count;
};

/* `argv[0]` is the command's name. Says why if it returns false. Free `arguments` either way. */
bool arguments_parse(struct arguments *arguments, const struct command *command, int argc,
                     char **argv);
void arguments_free(struct arguments *arguments);

bool option_given(const struct arguments *arguments, const char *name);

/* The last value given, or NULL. */
const char *option_value(const struct arguments *arguments, const char *name);

/* All values of an option that may be repeated. */
const char *const *option_values(const struct arguments *arguments, const char *name,
                                 size_t *count);

/* These leave the result alone if the option is absent, and say why if they return false. */

/* A duration above zero, such as 500ms. */
bool option_duration(const struct arguments *arguments, const char *name, uint64_t *ns);
bool option_integer(const struct arguments *arguments, const char *name, uint64_t lowest,
                    uint64_t highest, uint64_t *value);
/* The value's position among the option's choices: 1 for "jsonl" of "chrome|jsonl". */
bool option_choice(const struct arguments *arguments, const char *name, int *index);
/* The same for an option that may be repeated: sets the bit of each position. */
bool option_choices(const struct arguments *arguments, const char *name, unsigned *bits);

/* Parses a duration above zero, such as "500ms" or "1.5 s". Returns NULL, or what is wrong. */
const char *duration_parse(const char *word, uint64_t *ns);

/* Prints the message with a pointer to the command's help. Returns STATUS_ERROR. */
int fail_usage(const struct arguments *arguments, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
