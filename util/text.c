#include "util/text.h"

#include "util/memory.h"
#include "util/number.h"
#include "util/streams.h"

#include <ctype.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

/* Reads at least one digit and moves past them. */
static bool take_digits(const char **text, int64_t *value)
{
    const char *first = *text;
    for (*value = 0; isdigit((unsigned char)**text); (*text)++) {
        if (*value > GT_NEVER / 10)
            return false;
        *value = *value * 10 + (**text - '0');
    }
    return *text > first;
}

bool gt_parse_count(const char *text, int64_t *count)
{
    return text && take_digits(&text, count) && !*text;
}

/* A number such as 2.5, with the digits of its fraction that can count. */
typedef struct {
    int64_t whole, fraction, divisor;
} decimal;

static bool take_decimal(const char **text, decimal *number)
{
    *number = (decimal){.divisor = 1};
    if (!take_digits(text, &number->whole) &&
        !(**text == '.' && isdigit((unsigned char)(*text)[1])))
        return false;
    if (**text == '.')
        for (++*text; isdigit((unsigned char)**text); ++*text)
            if (number->divisor < GT_NEVER / 10) {
                number->fraction = number->fraction * 10 + (**text - '0');
                number->divisor *= 10;
            }
    return true;
}

static bool multiply(decimal number, int64_t unit, int64_t *product)
{
    if (number.whole >= GT_NEVER / unit)
        return false;
    *product = number.whole * unit + gt_scale(number.fraction, unit, number.divisor);
    return true;
}

bool gt_parse_time_in(const char *text, int64_t bare_ns, int64_t *ns)
{
    const struct {
        const char *name;
        int64_t ns;
    } units[] = {{"", bare_ns}, {"s", GT_SECOND},        {"ms", GT_MS},
                 {"us", GT_US}, {"\u00b5s", GT_US},      {"\u03bcs", GT_US},
                 {"ns", 1},     {"min", 60 * GT_SECOND}, {"h", 3600 * GT_SECOND}};
    decimal number;
    /* A part of a nanosecond was meant in another unit. */
    if (!take_decimal(&text, &number) || (!*text && bare_ns == 1 && number.fraction))
        return false;
    for (size_t i = 0; i < GT_COUNT(units); i++)
        if (strcmp(text, units[i].name) == 0)
            return multiply(number, units[i].ns, ns);
    return false;
}

bool gt_parse_time(const char *text, int64_t *ns)
{
    return gt_parse_time_in(text, GT_SECOND, ns);
}

bool gt_parse_size(const char *text, int64_t *bytes)
{
    static const char prefixes[] = "KMGT";
    decimal number;
    if (!take_decimal(&text, &number))
        return false;
    const char *prefix = *text ? strchr(prefixes, toupper((unsigned char)*text)) : NULL;
    const char *rest = text + (prefix != NULL);
    bool is_decimal = strcasecmp(rest, "B") == 0;
    int64_t unit = 1;
    for (const char *p = prefixes; prefix && p <= prefix; p++)
        unit *= is_decimal ? 1000 : 1024;
    bool is_unit = !*rest || is_decimal || (prefix && strcasecmp(rest, "iB") == 0);
    return is_unit && (prefix || !number.fraction) && multiply(number, unit, bytes);
}

static gt_label label_scaled(int64_t amount, const char *const *units)
{
    double value = amount < 0 ? -(double)amount : (double)amount;
    size_t unit = 0;
    for (; value >= 999.5 && units[unit + 1]; unit++)
        value /= 1000;
    int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    gt_label label;
    snprintf(label.text, sizeof label.text, "%s%.*f %s", amount < 0 ? "-" : "", decimals, value,
             units[unit]);
    return label;
}

gt_label gt_label_time(int64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s", NULL};
    return ns ? label_scaled(ns, units) : (gt_label){"0"};
}

gt_label gt_label_bytes(int64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", NULL};
    return label_scaled(bytes, units);
}

gt_label gt_label_percent(int64_t part, int64_t whole)
{
    int64_t percent = whole > 0 ? (gt_scale(part, 200, whole) + 1) / 2 : 0;
    if (percent == 0 && part > 0)
        return (gt_label){"<1%"};
    if (percent == 100 && part < whole)
        return (gt_label){">99%"};
    gt_label label;
    snprintf(label.text, sizeof label.text, "%d%%", (int)percent);
    return label;
}

static void end_run(gt_rank_list *list)
{
    if (!list->has_run)
        return;
    enum { LONGEST_RUN = 32 };
    list->text = gt_resize(list->text, list->length + LONGEST_RUN, 1);
    list->length += (size_t)snprintf(list->text + list->length, LONGEST_RUN,
                                     list->first == list->last ? "%s%d" : "%s%d-%d",
                                     list->length ? "," : "", list->first, list->last);
    list->has_run = false;
}

void gt_rank_list_add(gt_rank_list *list, int first, int last)
{
    if (!list->has_run || first - 1 > list->last) {
        end_run(list);
        list->first = first;
    }
    list->last = last;
    list->has_run = true;
}

char *gt_rank_list_take(gt_rank_list *list)
{
    end_run(list);
    char *text = list->text ? list->text : gt_strdup("");
    *list = (gt_rank_list){0};
    return text;
}

size_t gt_utf8_decode(const char *text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code < 0xe000;
    return *code < least[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

bool gt_is_control(uint32_t code)
{
    bool sets_direction = code == 0x61c || code == 0x200e || code == 0x200f ||
                          (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0x2028 || code == 0x2029 ||
           sets_direction;
}

void gt_make_printable(char *text, bool is_ascii)
{
    char *to = text;
    while (*text) {
        uint32_t code = 0;
        size_t length = gt_utf8_decode(text, &code);
        if (length && !gt_is_control(code) && !(is_ascii && length > 1))
            to = (char *)memmove(to, text, length) + length;
        else
            *to++ = '?';
        text += length ? length : 1;
    }
    *to = '\0';
}

/* Whatever the user's locale, so that a report is the same everywhere. */
static size_t columns_of(uint32_t code)
{
    static _Atomic(locale_t) kept;
    if (code < 0x300 || gt_is_control(code))
        return 1;
    locale_t utf8 = kept;
    if (!utf8)
        kept = utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (!utf8)
        return 1;
    locale_t before = uselocale(utf8);
    int columns = wcwidth((wchar_t)code);
    uselocale(before);
    return columns < 0 ? 1 : (size_t)columns;
}

size_t gt_text_width(const char *text)
{
    size_t width = 0;
    while (*text) {
        uint32_t code = 0;
        size_t length = gt_utf8_decode(text, &code);
        width += length ? columns_of(code) : 1;
        text += length ? length : 1;
    }
    return width;
}

char *gt_printable(const char *text, size_t width)
{
    char *copy = gt_alloc(strlen(text) + 4, 1);
    for (size_t shown = 0, used = 0, cut = 0; *text;) {
        uint32_t code = 0;
        size_t length = gt_utf8_decode(text, &code);
        if (shown + 3 <= width)
            cut = used;
        shown += length ? columns_of(code) : 1;
        if (shown > width) {
            memcpy(copy + cut, "...", 4);
            break;
        }
        if (!length || gt_is_control(code)) {
            copy[used++] = '?';
        } else {
            memcpy(copy + used, text, length);
            used += length;
        }
        text += length ? length : 1;
    }
    return copy;
}

/* Whether it can be copied from the screen as it is. */
static bool is_plain(const char *text)
{
    bool is_ascii = gt_is_ascii_terminal(STDOUT_FILENO);
    for (uint32_t code = 0; *text;) {
        size_t length = gt_utf8_decode(text, &code);
        if (!length || gt_is_control(code) || (is_ascii && length > 1))
            return false;
        text += length;
    }
    return true;
}

char *gt_shell_word(const char *text)
{
    static const char safe[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    /* To zsh, =name is the path of a command. */
    if (*text && *text != '=' && !text[strspn(text, safe)])
        return gt_strdup(text);
    bool is_escaped = !is_plain(text);
    char *word = gt_strdup(is_escaped ? "$'" : "'");
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (is_escaped && !strchr(safe, *at))
            gt_append(&word, "\\%03o", *at);
        else
            gt_append(&word, *at == '\'' ? "'\\'%c" : "%c", *at);
    }
    gt_append(&word, "'");
    return word;
}
