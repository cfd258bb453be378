/*
 * Shortens names as a set. Each name is cut into pieces, which are ranked by the part of the name
 * that they lie in. The names are then sorted by their pieces, as in a trie: a piece at which a
 * name branches off from others tells it apart, and is kept first. The room that is left goes to
 * the function's own name, its labels, and then whatever follows on from the left.
 */
#include <ctype.h>
#include <langinfo.h>
#include <stdlib.h>

#include "base/keyed.h"
#include "base/memory.h"
#include "base/unicode.h"
#include "libtelemetry/plumbing/hash.h"
#include "text/escape.h"
#include "text/names.h"

enum { LONGEST_WORD = 12, TAG_WIDTH = 5 };

/* From the most telling. A namespace, like a leading "void", goes without leaving an ellipsis. */
enum part { PART_BASE, PART_LABELS, PART_TEMPLATE, PART_PARAMETERS, PART_NAMESPACE, PART_COUNT };

/* A word, or a part of a long one, with the punctuation after it. */
struct piece {
    const char *at;
    uint32_t length; /* without the space after a comma */
    uint32_t width;  /* of the word */
    uint32_t tail;   /* the bytes of punctuation, which a gap after it swallows */
    uint8_t part;
    bool continues; /* the next piece is of the same identifier, or the next of a list of numbers */
    bool tells;
    bool kept;
};

struct name {
    const char *whole;
    struct piece *pieces;
    uint32_t *ranked; /* indexes of the pieces, by part */
    size_t count;
    size_t gap_width;
    size_t room; /* that the kept pieces and the gaps between them leave */
};

static const char *ellipsis(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? "\u2026" : "...";
}

static bool in_word(char byte)
{
    return (byte & 0x80) || isalnum(byte);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* The length of the one "a::" at `at`, or 0. */
static size_t qualifier_length(const char *at)
{
    static const char anonymous[] = "(anonymous namespace)";
    size_t length = starts_with(at, anonymous) ? strlen(anonymous) : 0;

    while (in_word(at[length]) || at[length] == '_')
        length++;
    if (length == 0 || !starts_with(at + length, "::"))
        return 0;
    return length + strlen("::");
}

/* The length of the "a::b::" at `at`. */
static size_t namespace_length(const char *at)
{
    size_t length = 0;

    for (size_t next = qualifier_length(at); next; next = qualifier_length(at + length))
        length += next;
    return length;
}

/* How far a name has been cut up. */
struct cutter {
    const char *at;
    enum part part;
    size_t depth; /* of brackets */
    bool in_identifier;
};

static enum part part_opened_by(char bracket)
{
    if (bracket == '<')
        return PART_TEMPLATE;
    return bracket == '(' ? PART_PARAMETERS : PART_LABELS;
}

static void follow_bracket(struct cutter *cutter, char byte)
{
    if (strchr("<({[", byte)) {
        if (cutter->depth == 0)
            cutter->part = part_opened_by(byte);
        cutter->depth++;
    } else if (strchr(">)}]", byte) && cutter->depth > 0) {
        cutter->depth--;
        if (cutter->depth == 0)
            cutter->part = PART_BASE;
    }
}

/* A precision does, and a namespace unless it is only the rest of the word before it. */
static bool starts_piece(const struct cutter *cutter, bool follows_word)
{
    if (*cutter->at == '[' && cutter->depth == 0)
        return true;
    if (follows_word && *cutter->at == '_')
        return false;
    return namespace_length(cutter->at) > 0;
}

/* Returns how many bytes it has passed. */
static size_t pass_punctuation(struct cutter *cutter, bool is_tail)
{
    size_t length = 0;

    for (; length < LONGEST_WORD && *cutter->at && !in_word(*cutter->at); length++) {
        if (is_tail && starts_piece(cutter, length == 0))
            break;
        follow_bracket(cutter, *cutter->at);
        cutter->at++;
    }
    return length;
}

static void pass_word(struct cutter *cutter)
{
    for (size_t length = 0; in_word(*cutter->at); length++) {
        if (length >= LONGEST_WORD && !utf8_continues(*cutter->at))
            break;
        cutter->at++;
    }
}

static struct piece cut_piece(struct cutter *cutter, bool is_first)
{
    struct piece piece = {.at = cutter->at, .part = PART_NAMESPACE};

    if (is_first && starts_with(cutter->at, "void "))
        cutter->at += strlen("void ");
    else if (!cutter->in_identifier)
        cutter->at += namespace_length(cutter->at);
    if (cutter->at == piece.at) {
        pass_punctuation(cutter, false);
        piece.part = (uint8_t)cutter->part;
        pass_word(cutter);
        piece.tail = (uint32_t)pass_punctuation(cutter, true);
    }

    const char *end = cutter->at;
    const char *word_end = end - piece.tail;
    bool in_list = isdigit((unsigned char)*piece.at) && *word_end == ',';

    piece.width = (uint32_t)unicode_width_of(piece.at, (size_t)(word_end - piece.at));
    piece.length = (uint32_t)(end - piece.at);
    if (piece.tail > 1 && starts_with(end - 2, ", ")) {
        piece.tail--;
        piece.length--;
    }
    cutter->in_identifier = in_word(*end) && (in_word(end[-1]) || end[-1] == '_');
    piece.continues = cutter->in_identifier || (in_list && isdigit((unsigned char)*end));
    return piece;
}

static void cut_up(struct name *name)
{
    struct cutter cutter = {.at = name->whole, .part = PART_BASE};
    size_t capacity = 0;
    size_t ranked = 0;

    for (; *cutter.at; name->count++) {
        name->pieces =
            memory_reserve(name->pieces, &capacity, name->count + 1, sizeof *name->pieces);
        name->pieces[name->count] = cut_piece(&cutter, name->count == 0);
    }
    name->ranked = memory_zeroed(name->count, sizeof *name->ranked);
    for (enum part part = PART_BASE; part < PART_COUNT; part++)
        for (uint32_t i = 0; i < name->count; i++)
            if (name->pieces[i].part == part)
                name->ranked[ranked++] = i;
}

/* Returns how many ranked pieces are the same, and sets `order` as strcmp() would. */
static size_t common_pieces(const struct name *left, const struct name *right, int *order)
{
    size_t same = 0;

    for (; same < left->count && same < right->count; same++) {
        const struct piece *one = &left->pieces[left->ranked[same]];
        const struct piece *other = &right->pieces[right->ranked[same]];

        *order = one->length == other->length ? memcmp(one->at, other->at, one->length)
                                              : (int)one->length - (int)other->length;
        if (*order)
            return same;
    }
    *order = (left->count > same) - (right->count > same);
    return same;
}

static int by_pieces(const void *left, const void *right)
{
    int order;

    common_pieces(*(struct name *const *)left, *(struct name *const *)right, &order);
    return order;
}

/* Marks where each name branches off from those before it, going through `sorted` in `step`s. */
static void mark_branches(struct name **sorted, size_t count, ptrdiff_t step)
{
    size_t *branches = memory_zeroed(count, sizeof *branches); /* ascending */
    size_t height = 0;
    int order;

    for (size_t i = 1; i < count; i++) {
        struct name *name = sorted[(ptrdiff_t)i * step];
        size_t same = common_pieces(sorted[(ptrdiff_t)(i - 1) * step], name, &order);

        while (height && branches[height - 1] >= same)
            height--;
        branches[height++] = same;
        for (size_t k = 0; k < height && branches[k] < name->count; k++)
            name->pieces[name->ranked[branches[k]]].tells = true;
    }
    free(branches);
}

/* The next piece that shows as itself or as a gap, or NULL. */
static const struct piece *beside(const struct name *name, size_t index, ptrdiff_t step)
{
    for (index += (size_t)step; index < name->count; index += (size_t)step)
        if (name->pieces[index].kept || name->pieces[index].part != PART_NAMESPACE)
            return &name->pieces[index];
    return NULL;
}

/* Keeps the piece if there is room. It may split a gap in two, or close one. */
static bool keep(struct name *name, size_t index)
{
    struct piece *piece = &name->pieces[index];
    const struct piece *before = beside(name, index, -1);
    const struct piece *after = beside(name, index, 1);
    bool gap_before = before && !before->kept;
    bool gap_after = after && !after->kept;
    size_t room = name->room;
    size_t cost = piece->width;

    if (piece->kept)
        return true;
    if (piece->part == PART_NAMESPACE) {
        /* A namespace is kept only beside what it qualifies, so that it moves no gap. */
        if (gap_before || gap_after)
            return false;
    } else {
        room += name->gap_width;
        if (before)
            cost += gap_before ? name->gap_width : before->tail;
        cost += gap_after ? name->gap_width : piece->tail;
    }
    if (cost > room)
        return false;
    name->room = room - cost;
    piece->kept = true;
    return true;
}

/* Keeps the pieces of the parts from `first` to `last`, until one does not fit. */
static bool keep_parts(struct name *name, enum part first, enum part last)
{
    for (size_t i = 0; i < name->count; i++) {
        enum part part = name->pieces[name->ranked[i]].part;

        if (part >= first && part <= last && !keep(name, name->ranked[i]))
            return false;
    }
    return true;
}

static void choose(struct name *name)
{
    keep(name, name->ranked[0]);
    for (size_t i = name->count; i-- > 0;) {
        size_t index = name->ranked[i];

        if (name->pieces[index].tells && name->pieces[index].part == PART_NAMESPACE) {
            keep(name, index ? index - 1 : index);
            keep(name, index + 1 < name->count ? index + 1 : index);
        }
        if (name->pieces[index].tells)
            keep(name, index);
    }
    if (name->pieces[name->count - 1].part <= PART_LABELS)
        keep(name, name->count - 1);
    keep_parts(name, PART_BASE, PART_BASE);
    for (size_t i = 0; i < name->count; i++) {
        if (!name->pieces[i].tells || !name->pieces[i].kept || name->pieces[i].part == PART_BASE)
            continue;
        for (size_t k = i; name->pieces[k].continues && keep(name, k + 1);)
            k++;
        for (size_t k = i; k && name->pieces[k - 1].continues && keep(name, k - 1);)
            k--;
    }
    keep_parts(name, PART_LABELS, PART_LABELS);
    if (keep_parts(name, PART_BASE, PART_PARAMETERS))
        keep_parts(name, PART_NAMESPACE, PART_NAMESPACE);
}

static void spell(struct text *out, struct name *name, size_t width)
{
    name->gap_width = unicode_width(ellipsis());

    size_t room = width > name->gap_width ? width - name->gap_width : 0;

    name->room = room;
    for (size_t i = 0; i < name->count; i++)
        name->pieces[i].kept = false;
    if (name->room)
        choose(name);
    if (!name->pieces[name->ranked[0]].kept ||
        name->pieces[name->ranked[0]].part == PART_NAMESPACE) {
        text_add_bytes(out, name->whole, unicode_prefix(name->whole, room));
        text_add_bytes(out, ellipsis(), unicode_prefix(ellipsis(), width));
        return;
    }
    for (size_t i = 0; i < name->count; i++) {
        const struct piece *piece = &name->pieces[i];
        const struct piece *other = beside(name, i, piece->kept ? 1 : -1);

        if (piece->kept)
            text_add_bytes(out, piece->at,
                           piece->length - (other && !other->kept ? piece->tail : 0));
        else if (piece->part != PART_NAMESPACE && (!other || other->kept))
            text_add(out, ellipsis());
    }
}

static bool fits(const char *name, size_t width)
{
    return strlen(name) <= width || unicode_width(name) <= width;
}

/*
 * Where there was too little room to tell names apart, each ends in a number made from all of it.
 */
static void tag_lookalikes(struct text *out, struct name *names, size_t count, size_t width)
{
    struct look {
        const char *whole;
        bool shared;
    } **looks = memory_zeroed(count, sizeof(struct look *));
    struct keyed seen = {0};

    for (size_t i = 0; i < count; i++) {
        keyed_text(&seen, text_string(&out[i]));
        looks[i] = keyed_get(&seen, sizeof(struct look), NULL);
        looks[i]->shared |= looks[i]->whole && strcmp(looks[i]->whole, names[i].whole) != 0;
        looks[i]->whole = names[i].whole;
    }
    for (size_t i = 0; i < count; i++) {
        if (!looks[i]->shared || fits(names[i].whole, width) || width < TAG_WIDTH)
            continue;
        text_clear(&out[i]);
        spell(&out[i], &names[i], width - TAG_WIDTH);
        text_format(&out[i], "#%04x", (uint16_t)hash_string(names[i].whole));
    }
    keyed_free(&seen, NULL);
    free(looks);
}

void names_shorten(struct text *out, const char *const *whole, size_t count, size_t width)
{
    bool all_fit = true;

    for (size_t i = 0; i < count; i++) {
        bool fitting = fits(whole[i], width);

        text_clear(&out[i]);
        text_add(&out[i], fitting ? whole[i] : "");
        all_fit &= fitting;
    }
    if (all_fit)
        return;

    struct name *names = memory_zeroed(count, sizeof *names);
    struct name **sorted = memory_zeroed(count, sizeof(struct name *));
    for (size_t i = 0; i < count; i++) {
        names[i].whole = whole[i];
        cut_up(&names[i]);
        sorted[i] = &names[i];
    }
    qsort(sorted, count, sizeof(struct name *), by_pieces);
    mark_branches(sorted, count, 1);
    mark_branches(sorted + count - 1, count, -1);
    for (size_t i = 0; i < count; i++)
        if (!fits(whole[i], width))
            spell(&out[i], &names[i], width);
    tag_lookalikes(out, names, count, width);
    for (size_t i = 0; i < count; i++) {
        free(names[i].pieces);
        free(names[i].ranked);
    }
    free(sorted);
    free(names);
}

void name_shorten(struct text *out, const char *raw, size_t width)
{
    struct text name = {0};
    struct text shown = {0};

    escape_terminal(&name, raw);
    names_shorten(&shown, &(const char *){text_string(&name)}, 1, width);
    text_add(out, shown.data);
    text_free(&name);
    text_free(&shown);
}
