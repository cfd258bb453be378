/* Valid as C and as C++. Prints the counter that producer.c left behind. */
#include <inttypes.h>
#include <stdio.h>
#include <telemetry/reader.h>

int main(void)
{
    telem_error error;
    telem_reader *reader = telem_reader_attach(NULL, "client", 0, &error);
    telem_snapshot *snapshot = reader ? telem_snapshot_take(reader, NULL, 0, &error) : NULL;

    if (!snapshot) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("%" PRIu64 "\n",
           telem_snapshot_find(snapshot, TELEM_KIND_COUNTER, "uploaded", NULL, 0)->value);
    telem_snapshot_free(snapshot);
    telem_reader_close(reader);
    return 0;
}
