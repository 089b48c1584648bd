/* Numbers and names as people write and read them. No number depends on the locale. */
#ifndef GT_UTIL_TEXT_H
#define GT_UTIL_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline bool gt_begins_with(const char *text, const char *beginning)
{
    return strncmp(text, beginning, strlen(beginning)) == 0;
}

/* A short text returned by value, to be used within one expression. */
typedef struct {
    char text[48];
} gt_label;

/* A whole number from 0 up, and nothing else. */
bool gt_parse_count(const char *text, int64_t *count);

/* A time such as 2.5s, 300ms, 10us or 40ns; a bare number is seconds. */
bool gt_parse_time(const char *text, int64_t *ns);

/* The same where Nsight Systems has another unit for a bare number. */
bool gt_parse_time_in(const char *text, int64_t bare_ns, int64_t *ns);

/* Bytes, or with K, M, G or T powers of 1,024, and with kB, MB and so on of 1,000. */
bool gt_parse_size(const char *text, int64_t *bytes);

/* Three significant digits and a unit: 12.3 ms. */
gt_label gt_label_time(int64_t ns);
gt_label gt_label_bytes(int64_t bytes);

/* 37%, or <1% and >99% where rounding would claim none or all. */
gt_label gt_label_percent(int64_t part, int64_t whole);

/* Ranks written as 0,4-7. All zero is empty. */
typedef struct {
    char *text;
    size_t length;
    int first, last; /* the run that is not in `text` yet */
    bool has_run;
} gt_rank_list;

/* In rising order. */
void gt_rank_list_add(gt_rank_list *list, int first, int last);

/* Hands the text to the caller, who frees it, and leaves the list empty. */
char *gt_rank_list_take(gt_rank_list *list);

/* Decodes one character. Returns its length in bytes, or 0 if `text` is not valid UTF-8 there. */
size_t gt_utf8_decode(const char *text, uint32_t *code);

/* C0, DEL and C1, and Unicode's line separators and marks of direction. */
bool gt_is_control(uint32_t code);

/* In place, with no allocation: puts ? for those, for bytes that are not UTF-8 and, if `is_ascii`,
 * for all beyond ASCII. */
void gt_make_printable(char *text, bool is_ascii);

/* A copy that is safe on a terminal, cut with "..." to `width` columns. The caller frees it. */
char *gt_printable(const char *text, size_t width);

/* The text as one word for a shell. The caller frees it. */
char *gt_shell_word(const char *text);

/* The columns that it takes on a terminal. */
size_t gt_text_width(const char *text);

#endif
