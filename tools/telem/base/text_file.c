#include "base/text_file.h"

#include "base/memory.h"
#include "base/text.h"
#include "libtelemetry/plumbing/utf8.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define COPY_MARK "TELEMSEG"
#define END_OF_FILE_MARK '\x1a'
#define READ_CHUNK ((size_t)1 << 16)

bool input_error(telem_error *error, const char *name, size_t line, const char *format, ...)
{
    va_list arguments;
    int used = line ? snprintf(error->message, sizeof error->message, "%.400s:%zu: ", name, line)
                    : snprintf(error->message, sizeof error->message, "%.400s: ", name);

    va_start(arguments, format);
    (void)vsnprintf(error->message + used, sizeof error->message - (size_t)used, format, arguments);
    va_end(arguments);
    error->code = -EINVAL;
    return false;
}

size_t text_file_line(const struct text_file *file, size_t offset)
{
    size_t line = 1;

    for (size_t i = 0; i < offset && i < file->length; i++)
        line += file->text[i] == '\n';
    return line;
}

/* The length of the start that is UTF-8 and holds no NUL. */
static size_t valid_length(const char *text)
{
    size_t length = 0;

    while (text[length]) {
        uint32_t code_point;
        size_t size = utf8_decode(text + length, &code_point);

        if (size == 0)
            break;
        length += size;
    }
    return length;
}

/* Files that were joined by `cat` have a mark after a line, or after a JSON value. */
static bool is_mark(const char *text, char previous)
{
    return *text == BYTE_ORDER_MARK[0] &&
           strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0 && strchr("\n}]", previous);
}

/* Drops the marks that editors add, and makes every line end "\n". */
static void tidy(struct text_file *file)
{
    const char *from = file->text;
    char *to = file->text;
    char previous = '\n';

    if (file->length > 0 && file->text[file->length - 1] == END_OF_FILE_MARK)
        file->text[file->length - 1] = '\0';
    while (*from) {
        if (is_mark(from, previous)) {
            from += strlen(BYTE_ORDER_MARK);
            continue;
        }
        if (from[0] == '\r' && from[1] == '\n')
            from++;
        previous = *from++;
        if (previous == '\r')
            previous = '\n';
        *to++ = previous;
    }
    *to = '\0';
    file->length = (size_t)(to - file->text);
}

/* Takes `bytes` over. */
static bool adopt(struct text_file *file, const char *name, struct text *bytes, telem_error *error)
{
    text_add(bytes, "");
    *file = (struct text_file){.name = name, .text = bytes->data, .length = bytes->length};
    *bytes = (struct text){0};

    size_t valid = valid_length(file->text);

    if (valid == file->length) {
        tidy(file);
        return true;
    }

    /* Tidy what is valid, so that lines which end with "\r" count too. */
    file->text[valid] = '\0';
    file->length = valid;
    tidy(file);
    if (strncmp(file->text, COPY_MARK, strlen(COPY_MARK)) == 0)
        input_error(error, name, 0,
                    "a saved copy, where text is expected; as a source of samples, give a copy "
                    "as a regular file, or as - on standard input");
    else
        input_error(error, name, text_file_line(file, file->length),
                    "not UTF-8 text; convert the file from its encoding, as with "
                    "'iconv -f UTF-16 -t UTF-8' or 'iconv -f WINDOWS-1252 -t UTF-8'");
    free(file->text);
    *file = (struct text_file){.name = name};
    return false;
}

bool text_file_decode(struct text_file *file, const char *name, const void *bytes, size_t size,
                      telem_error *error)
{
    struct text copy = {0};

    if (size > 0)
        text_add_bytes(&copy, bytes, size);
    return adopt(file, name, &copy, error);
}

bool text_file_read_fd(struct text_file *file, int fd, const char *name, size_t limit_mib,
                       telem_error *error)
{
    struct text bytes = {0};
    struct stat status;
    bool too_large = fstat(fd, &status) == 0 && (size_t)status.st_size > limit_mib << 20;
    ssize_t count = 1;
    bool done;

    while (count > 0 && !too_large) {
        text_reserve(&bytes, READ_CHUNK);
        count = TEMP_FAILURE_RETRY(read(fd, bytes.data + bytes.length, READ_CHUNK));
        bytes.length += count > 0 ? (size_t)count : 0;
        too_large = bytes.length > limit_mib << 20;
    }
    if (count < 0)
        done = input_error(error, name, 0, "cannot read it: %s", strerror(errno));
    else if (too_large)
        done = input_error(error, name, 0, "larger than the limit of %zu MiB; split it", limit_mib);
    else
        done = adopt(file, name, &bytes, error);
    text_free(&bytes);
    return done;
}

bool text_file_read(struct text_file *file, const char *path, size_t limit_mib, telem_error *error)
{
    if (strcmp(path, "-") == 0)
        return text_file_read_fd(file, STDIN_FILENO, "standard input", limit_mib, error);

    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

    if (fd < 0)
        return input_error(error, path, 0, "cannot open it: %s", strerror(errno));

    bool done = text_file_read_fd(file, fd, path, limit_mib, error);

    close(fd);
    return done;
}
