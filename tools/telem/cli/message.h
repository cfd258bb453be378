/* Exit statuses, and what telem says on stderr. */
#ifndef CLI_MESSAGE_H
#define CLI_MESSAGE_H

enum status {
    STATUS_OK = 0,
    STATUS_CHECK_FAILED = 1,
    STATUS_ERROR = 2,
    /* Those of `run`, as env(1) has them. */
    STATUS_RUN_FAILED = 125,
    STATUS_CANNOT_EXECUTE = 126,
    STATUS_NOT_FOUND = 127,
};

/* Prints "telem: ", the message and a newline. Escapes all of it, so pass users' text raw. */
void remark(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, for the thing, the cause and the way out of a failure. Returns STATUS_ERROR. */
int fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
