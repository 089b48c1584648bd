#include "wrap/command_file.h"

#include "util/memory.h"
#include "util/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SPACE " \t\r\n"

enum { LARGEST = 1000000 };

typedef struct {
    const char *path, *at;
    int line;
} reader;

/* The options point into these until another file is read. */
static GT_VECTOR(char *) words, places;
static char *letters;

static char *read_text(const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = gt_resize(NULL, LARGEST + 2, 1);
    size_t size = file ? fread(text, 1, LARGEST + 1, file) : 0;
    if (!file || ferror(file))
        gt_usage_error("cannot read the command file %s: %s", path, strerror(errno));
    fclose(file);
    text = gt_resize(text, size + 1, 1);
    text[size] = '\0';
    if (strlen(text) != size)
        gt_usage_error("%s is no plain text of options, but UTF-16 or binary; save it as UTF-8",
                       path);
    if (size > LARGEST)
        gt_usage_error("%s is over 1 MB, so hardly a command file, which holds only options", path);
    return text;
}

/* A backslash that ends a line, as in a job script. Others stay: NVTX names escape with them. */
static bool is_continuation(const char *at)
{
    return at[0] == '\\' && strchr("\r\n", at[1 + strspn(at + 1, " \t")]);
}

/* Files that were joined have a byte order mark in the middle too. */
static void skip_to_word(reader *in)
{
    for (;;) {
        while (gt_begins_with(in->at, BYTE_ORDER_MARK))
            in->at += strlen(BYTE_ORDER_MARK);
        if (*in->at == '#')
            in->at += strcspn(in->at, "\r\n");
        if (!*in->at || !(strchr(SPACE, *in->at) || is_continuation(in->at)))
            return;
        in->line += in->at[0] == '\n' || (in->at[0] == '\r' && in->at[1] != '\n');
        in->at++;
    }
}

/* What a shell would expand, or a word processor has put in, would quietly become part of a name.
 */
static void refuse_lookalike(const reader *in, char quote, bool begins_value)
{
    const char *at = in->at;
    bool is_variable =
        *at == '$' && at[1] && (isalpha((unsigned char)at[1]) || strchr("_{(", at[1]));
    if ((is_variable && quote != '\'') || (begins_value && !quote && gt_begins_with(at, "~/")))
        gt_usage_error("%s:%d: %c is not expanded in a command file; write the value out, or "
                       "%%q{VAR} in a trace's name, or use single quotes to keep it",
                       in->path, in->line, *at);
    uint32_t code = 0;
    if (quote || !gt_utf8_decode(at, &code))
        return;
    bool is_typeset = code == 0xa0 || code == 0x202f || code == 0x200b || /* spaces */
                      (code >= 0x2018 && code <= 0x201e) ||               /* quotes */
                      (begins_value && (code == 0x2013 || code == 0x2014 || code == 0x2212));
    if (is_typeset)
        gt_usage_error("%s:%d: U+%04X is a word processor's space, quote or dash; type the plain "
                       "one, or put it in quotes to keep it",
                       in->path, in->line, code);
}

/* Returns where the next word may go. */
static char *take_word(reader *in, char *word)
{
    char *end = word, quote = 0;
    for (; !strchr(quote ? "\r\n" : SPACE, *in->at) && (quote || !is_continuation(in->at));
         in->at++) {
        refuse_lookalike(in, quote, end == word || end[-1] == '=');
        if (quote == '"' && gt_begins_with(in->at, "\\\""))
            *end++ = *++in->at;
        else if (quote && *in->at == quote)
            quote = 0;
        else if (!quote && strchr("'\"", *in->at))
            quote = *in->at;
        else
            *end++ = *in->at;
    }
    if (quote)
        gt_usage_error("%s:%d: the quote %c is not closed on its line", in->path, in->line, quote);
    *end = '\0';
    return end + 1;
}

void gt_command_file_read(const gt_command *command, const char *path)
{
    while (places.count)
        free(places.items[--places.count]);
    words.count = 0;
    char *text = read_text(path);
    char *room = letters = gt_resize(letters, strlen(text) + 1, 1);
    reader in = {path, text, 1};
    for (skip_to_word(&in); *in.at; skip_to_word(&in)) {
        gt_push(&places, gt_format("%s:%d", in.path, in.line));
        gt_push(&words, room);
        room = take_word(&in, room);
    }
    free(text);
    gt_push(&words, NULL);
    for (size_t i = 0; i < places.count;)
        i += (size_t)gt_options_add(command, words.items + i, places.items[i]);
}
