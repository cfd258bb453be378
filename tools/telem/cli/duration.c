#include "cli/duration.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define UNIT_ADVICE "durations take ns, us, ms, s, min or h, as in 500ms"

static const struct {
    const char *name;
    double ns;
} units[] = {
    {"ns", 1},  {"us", 1e3}, {"µs", 1e3},   {"μs", 1e3},   {"ms", 1e6},
    {"s", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9},
};

const char *duration_parse(const char *word, uint64_t *ns)
{
    char *unit;
    double number = strtod(word, &unit);

    if (unit == word || unit != word + strspn(word, "0123456789."))
        return "not a duration; " UNIT_ADVICE;
    unit += strspn(unit, " ");
    if (!*unit)
        return "no unit; " UNIT_ADVICE;
    for (size_t i = 0; i < sizeof(units) / sizeof(units[0]); i++) {
        double scaled = round(number * units[i].ns);

        if (strcasecmp(unit, units[i].name) != 0)
            continue;
        if (scaled < 1)
            return "too short; the least is 1ns";
        if (scaled > 3600e15)
            return "too long; the most is 1000000h";
        *ns = (uint64_t)scaled;
        return NULL;
    }
    return "unknown unit; " UNIT_ADVICE;
}
