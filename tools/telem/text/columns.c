#include "text/columns.h"

#include <math.h>

#include "base/json.h"
#include "text/escape.h"
#include "text/units.h"

static uint64_t number_at(const struct column *column, const void *value)
{
    return column->kind == COLUMN_PID ? *(const uint32_t *)value : *(const uint64_t *)value;
}

static bool is_left_blank(const struct column *column, uint64_t number)
{
    if (column->flags & COLUMN_SUM)
        return number == 0;
    return column->flags && number == TELEM_UNKNOWN;
}

static void add_number(struct text *out, const struct column *column, uint64_t number)
{
    if (is_left_blank(column, number))
        return;
    if (column->kind == COLUMN_DURATION)
        text_add(out, units_duration(number).text);
    else if (column->kind == COLUMN_BYTES)
        text_add(out, units_bytes(number).text);
    else if (number == TELEM_UNKNOWN)
        text_add(out, "-");
    else if (column->kind == COLUMN_COUNT)
        text_add(out, units_count(number).text);
    else
        text_add_u64(out, number);
}

void column_cell(struct cell *cell, const struct column *column, const void *row)
{
    const void *value = (const char *)row + column->offset;

    if (column->cell)
        column->cell(cell, value);
    else if (column->kind <= COLUMN_RIGHT)
        text_add(&cell->text, *(const char *const *)value ? *(const char *const *)value : "");
    else if (column->kind <= COLUMN_PID)
        add_number(&cell->text, column, number_at(column, value));
    else if (column->kind == COLUMN_FLAG)
        text_add(&cell->text, *(const bool *)value ? "yes" : "");
    else if (!column->flags || !isnan(*(const double *)value))
        text_add(&cell->text, units_percent(*(const double *)value).text);
}

static void add_json(struct text *out, const struct column *column, const void *row)
{
    const void *value = (const char *)row + column->offset;

    if (column->json)
        column->json(out, value);
    else if (column->kind <= COLUMN_RIGHT)
        json_text(out, NULL, *(const char *const *)value);
    else if (column->kind == COLUMN_SHARE)
        json_real(out, NULL, *(const double *)value);
    else if (column->kind == COLUMN_FLAG)
        json_flag(out, NULL, *(const bool *)value);
    else if (column->flags & COLUMN_SUM)
        json_uint(out, NULL, number_at(column, value));
    else
        json_known(out, NULL, number_at(column, value));
}

void columns_json(struct text *out, const struct columns *columns, unsigned view, const void *row)
{
    for (size_t i = 0; i < columns->count; i++) {
        if (columns->at[i].key && column_in_view(&columns->at[i], view)) {
            json_key(out, columns->at[i].key);
            add_json(out, &columns->at[i], row);
        }
    }
}

void columns_json_list(struct text *out, const char *key, const struct columns *columns,
                       unsigned view, void *const *rows, size_t count)
{
    json_begin_list(out, key);
    for (size_t i = 0; i < count; i++) {
        json_begin(out, NULL);
        columns_json(out, columns, view, rows[i]);
        json_end(out);
    }
    json_end_list(out);
}

void columns_csv(struct text *out, const struct columns *columns, unsigned view, const void *row)
{
    struct cell cell = {0};

    for (const struct column *column = columns->at; column < columns->at + columns->count;
         column++) {
        if (!column->key)
            continue;
        text_clear(&cell.text);
        text_format(out, ",%s", row ? "" : column->key);
        if (!row || !column_in_view(column, view))
            continue;
        if (column->kind < COLUMN_RIGHT) {
            column_cell(&cell, column, row);
            escape_csv(out, text_string(&cell.text));
        } else {
            add_json(&cell.text, column, row);
            text_add(out, strcmp(text_string(&cell.text), "null") ? text_string(&cell.text) : "");
        }
    }
    text_free(&cell.text);
}
