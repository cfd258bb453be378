/* Prints the spans of a target as they end, until it does. Usage: follow TARGET */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include <telemetry/reader.h>

static void print_batch(telem_cursor *cursor)
{
    const telem_record *record;

    while ((record = telem_cursor_next(cursor))) {
        if (record->type == TELEM_RECORD_SPAN)
            printf("%s took %" PRIu64 " ns\n", record->name, record->duration_ns);
        else if (record->type == TELEM_RECORD_GAP)
            printf("lost %" PRIu64 "\n", record->lost);
    }
    (void)fflush(stdout);
}

int main(int argc, char **argv)
{
    telem_error error;
    telem_reader *reader = telem_reader_attach(NULL, argc > 1 ? argv[1] : NULL, 0, &error);
    telem_cursor *cursor = reader ? telem_cursor_open(reader, &error) : NULL;
    int status = cursor ? 1 : -1;

    while (status > 0) {
        status = telem_cursor_poll(cursor, &error);
        print_batch(cursor);
        if (status > 0 && telem_reader_refresh(reader, &error) < 0)
            status = -1;
        usleep(2000);
    }
    if (status < 0)
        (void)fprintf(stderr, "%s\n", error.message);
    telem_cursor_close(cursor);
    telem_reader_close(reader);
    return status < 0 ? 2 : 0;
}
