/* Reads one line of snapshot JSON with the reader library, and writes it out again. */
#include <stdio.h>
#include <stdlib.h>
#include <telemetry/reader.h>

int main(void)
{
    static char text[1 << 16];
    size_t length = fread(text, 1, sizeof text, stdin);
    telem_error error;
    telem_snapshot *snapshot = telem_snapshot_from_json(text, length, NULL, &error);
    char *json = snapshot ? telem_snapshot_to_json(snapshot, &error) : NULL;
    int status = json ? EXIT_SUCCESS : EXIT_FAILURE;

    puts(json ? json : error.message);
    free(json);
    telem_snapshot_free(snapshot);
    return status;
}
