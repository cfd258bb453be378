/* The text files that telem reads. They are UTF-8, and get "\n" for their line ends. */
#ifndef BASE_TEXT_FILE_H
#define BASE_TEXT_FILE_H

#include <telemetry/reader.h>

struct text_file {
    const char *name; /* for messages */
    char *text;       /* ends with its only NUL; release it with free() */
    size_t length;
};

/* There may be a byte-order mark, and lines may end with LF, CRLF or CR. */
bool text_file_decode(struct text_file *file, const char *name, const void *bytes, size_t size,
                      telem_error *error);

/* Reads and decodes `path`, or standard input for "-". Refuses more than `limit_mib`. */
bool text_file_read(struct text_file *file, const char *path, size_t limit_mib, telem_error *error);

/* The same for what is left of an open file. */
bool text_file_read_fd(struct text_file *file, int fd, const char *name, size_t limit_mib,
                       telem_error *error);

/* The line of the byte at `offset`, from 1. */
size_t text_file_line(const struct text_file *file, size_t offset);

/* Fills `error` with "NAME:LINE: cause", or without the line if that is 0. Returns false. */
bool input_error(telem_error *error, const char *name, size_t line, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

#endif
