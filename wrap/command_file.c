#include "wrap/command_file.h"

#include "util/memory.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SPACE " \t\r\n"

enum { LARGEST = 1 << 20 };

typedef struct {
    const char *path, *at;
    int line;
} reader;

/* The options point into these for good. */
static GT_VECTOR(char *) words, places;

static char *read_text(const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = gt_alloc(LARGEST + 1, 1);
    size_t size = file ? fread(text, 1, LARGEST, file) : 0;
    if (!file || ferror(file))
        gt_usage_error("cannot read the command file %s: %s", path, strerror(errno));
    fclose(file);
    if (size == LARGEST || strlen(text) != size)
        gt_usage_error("%s is no plain text of options; save it as ASCII or UTF-8", path);
    return text;
}

/* A backslash that ends a line, as in a job script. Others stay: NVTX names escape with them. */
static bool is_continuation(const char *at)
{
    return at[0] == '\\' && strchr("\r\n", at[1 + strspn(at + 1, " \t")]);
}

static void skip_to_word(reader *in)
{
    for (;;) {
        if (*in->at == '#')
            in->at += strcspn(in->at, "\r\n");
        if (!*in->at || !(strchr(SPACE, *in->at) || is_continuation(in->at)))
            return;
        in->line += in->at[0] == '\n' || (in->at[0] == '\r' && in->at[1] != '\n');
        in->at++;
    }
}

static char *take_word(reader *in)
{
    char *word = gt_alloc(strcspn(in->at, "\r\n") + 1, 1), *end = word, quote = 0;
    for (; !strchr(quote ? "\r\n" : SPACE, *in->at) && (quote || !is_continuation(in->at));
         in->at++)
        if (quote && *in->at == quote)
            quote = 0;
        else if (!quote && strchr("'\"", *in->at))
            quote = *in->at;
        else
            *end++ = *in->at;
    if (quote)
        gt_usage_error("%s:%d: the quote %c is not closed on its line", in->path, in->line, quote);
    return word;
}

void gt_command_file_read(const gt_command *command, const char *path)
{
    char *text = read_text(path);
    reader in = {path, text, 1};
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        in.at += strlen(BYTE_ORDER_MARK);
    for (skip_to_word(&in); *in.at; skip_to_word(&in)) {
        gt_push(&places, gt_format("%s:%d", in.path, in.line));
        gt_push(&words, take_word(&in));
    }
    free(text);
    gt_push(&words, NULL);
    for (size_t i = 0; i < places.count;)
        i += (size_t)gt_options_add(command, words.items + i, places.items[i]);
}
