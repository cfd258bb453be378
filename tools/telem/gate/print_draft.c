#include <math.h>

#include "gate/print.h"

/* A count goes in the largest unit that keeps it whole; a rough limit in the largest it fills. */
static void add_limit(struct text *out, const struct draft_rule *rule)
{
    static const char *const units[] = {"GiB", "GB", "MiB", "MB", "KiB", "kB",
                                        "B",   "s",  "ms",  "us", "ns"};

    for (size_t i = 0; rule->limit != 0 && i < sizeof units / sizeof *units; i++) {
        struct amount unit = amount_of_unit(units[i]);

        if (unit.dimension == rule->dimension &&
            (unit.value == 1 || (rule->noisy ? rule->limit >= unit.value && !strchr(units[i], 'i')
                                             : fmodl(rule->limit, unit.value) == 0))) {
            number_spell(out, rule->limit / unit.value);
            text_format(out, " %s", units[i]);
            return;
        }
    }
    number_spell(out, rule->limit);
}

static void print_rules(struct text *out, const struct draft *draft, bool noisy)
{
    const struct draft_rule *last = NULL;

    for (size_t i = 0; i < draft->rules.count; i++) {
        const struct draft_rule *rule = draft->rules.at[i];

        if (rule->noisy != noisy)
            continue;
        if (draft->is_suite && (!last || last->benchmark != rule->benchmark)) {
            text_add_char(out, '\n');
            figure_spell_scope(out, rule->benchmark);
        }
        last = rule;
        text_add(out, noisy ? "# " : "");
        figure_spell(out, &rule->figure);
        if (rule->at_least)
            text_add(out, " >= ");
        else
            text_add(out, rule->limit == 0 ? " == " : " <= ");
        add_limit(out, rule);
        text_add_char(out, '\n');
    }
}

void print_draft(struct text *out, const struct draft *draft)
{
    text_add(out, "# Budgets for 'telem check'. A rule on counts must hold in every sample.\n");
    if (draft->is_suite)
        text_add(
            out,
            "# Counts and totals are by the iteration, in samples that have a number of them.\n");
    print_rules(out, draft, false);
    if (draft->firm_count == draft->rules.count)
        return;
    text_add(
        out,
        "\n# A rule on times or peak memory must hold for the median and the mean. These allow\n"
        "# twice what was measured; uncomment those that suit the machine that checks them.\n");
    print_rules(out, draft, true);
}
