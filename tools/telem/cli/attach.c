#include "cli/attach.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool attach_is_folder(const char *target)
{
    struct stat file;

    return target && strchr(target, '/') && stat(target, &file) == 0 && S_ISDIR(file.st_mode);
}

bool attach_keep_input(void)
{
    FILE *file = tmpfile();
    char piece[BUFSIZ];
    bool kept = file != NULL;

    for (size_t count; kept && (count = fread(piece, 1, sizeof(piece), stdin)) > 0;)
        kept = fwrite(piece, 1, count, file) == count;
    kept = kept && !ferror(stdin) && fflush(file) == 0 && dup2(fileno(file), STDIN_FILENO) >= 0 &&
           lseek(STDIN_FILENO, 0, SEEK_SET) == 0;
    if (!kept)
        fail("cannot keep standard input in /tmp: %s; save it to a file", strerror(errno));
    if (file)
        (void)fclose(file);
    clearerr(stdin);
    return kept;
}

telem_reader *attach_ranked(const struct arguments *arguments, const char *target, unsigned flags)
{
    uint64_t rank = TELEM_UNKNOWN;

    if (!option_integer(arguments, "rank", 0, UINT32_MAX, &rank))
        return NULL;
    if (rank != TELEM_UNKNOWN && !target)
        flags |= TELEM_ATTACH_ALL;

    telem_reader *reader = attach_target(target, flags);
    int status = reader && rank != TELEM_UNKNOWN ? telem_reader_select_rank(reader, rank) : 0;
    if (status == 0 || (status == -ESRCH && (flags & TELEM_ATTACH_EMPTY)))
        return reader;
    fail("--rank %" PRIu64 ": %s", rank,
         status == -ESRCH ? "no process of the target has this rank; 'telem list' shows the ranks"
                          : strerror(-status));
    telem_reader_close(reader);
    return NULL;
}
