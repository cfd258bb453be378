/* The table of commands, from which parsing, the man page, help and so completion all come. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "text/columns.h"

struct arguments;

struct command_option {
    const char *name; /* "output" for --output */
    char letter;      /* 'o' for -o, or 0 */
    /* NULL for a flag. Completion knows "FILE", "DIR", and choices written as "chrome|jsonl". */
    const char *value;
    const char *help; /* a phrase in lower case, without a full stop */
};

/* For style.whole_names. */
#define WHOLE_NAMES_OPTION "whole-names", 0, NULL, "shorten no name, however wide the tables get"

struct command_example {
    const char *line;    /* "telem list --json" */
    const char *purpose; /* a sentence */
};

struct command {
    const char *name;
    const char *summary;     /* a phrase in lower case, of at most 64 characters */
    const char *usage;       /* what follows the name: "[TARGET] [OPTION]..." */
    const char *description; /* sentences; wrapped when printed, and '\n' starts a paragraph */
    const struct command_option *options;   /* ends with {0}; may be NULL */
    const struct command_example *examples; /* ends with {0} */
    const struct columns *const *columns;   /* for the help; ends with NULL; may be NULL */
    size_t min_operands;
    size_t max_operands;
    /* What follows "--" is a program to run. With no operands allowed, "--" may be left out. */
    bool takes_program;
    bool takes_rank;    /* it has a TARGET, which --rank narrows */
    bool judges_stalls; /* it takes --stall-after */
    int usage_status;   /* the exit status for bad arguments, if not STATUS_ERROR */
    int (*run)(const struct arguments *arguments); /* returns the exit status */
};

/* Its own options, then --rank and --stall-after if it takes them; NULL past the last. */
const struct command_option *command_option_at(const struct command *command, size_t index);

/* The commands in the order of the help; NULL past the last. commands/table.c lists them. */
const struct command *command_at(size_t index);

/* NULL if there is none of this name. */
const struct command *command_find(const char *name);

#endif
