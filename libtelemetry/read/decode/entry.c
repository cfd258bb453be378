#include "entry.h"

#include <string.h>

#include "../metric/metric.h"

bool description_equals(const struct description *left, const struct description *right)
{
    if (left->key_count != right->key_count)
        return false;
    for (size_t i = 0; i < left->key_count; i++) {
        if (left->keys[i] != right->keys[i])
            return false;
    }
    return left->precision == right->precision && left->unit == right->unit &&
           left->help == right->help && left->shape_count == right->shape_count &&
           left->label_count == right->label_count && left->kind == right->kind &&
           left->combine == right->combine && left->higher_is_better == right->higher_is_better &&
           left->saturating == right->saturating &&
           memcmp(left->has_rows, right->has_rows, sizeof(left->has_rows)) == 0;
}

int entry_compare(const struct entry *left, const struct entry *right)
{
    int order = COMPARE(left->description->kind, right->description->kind);
    telem_metric metrics[2];

    if (!order)
        order = text_compare(left->name, right->name);
    if (order || left == right)
        return order;
    entry_metric(left, &metrics[0]);
    entry_metric(right, &metrics[1]);
    return telem_metric_compare(&metrics[0], &metrics[1]);
}
