#include "analysis/escape.h"

#include "util/text.h"

/* NULL if the character stands for itself. */
static const char *replacement(uint32_t code, gt_syntax syntax)
{
    if (syntax == GT_IN_JSON)
        return code == '"' ? "\\\"" : code == '\\' ? "\\\\" : NULL;
    if (syntax == GT_IN_CSV)
        return code == '"' ? "\"\"" : NULL;
    if (syntax != GT_IN_MARKUP)
        return NULL;
    /* XML has no way to write the last two. */
    return code == '<'                        ? "&lt;"
           : code == '>'                      ? "&gt;"
           : code == '&'                      ? "&amp;"
           : code == 0xfffe || code == 0xffff ? "\xef\xbf\xbd"
                                              : NULL;
}

static bool is_always_itself(char byte)
{
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '<' &&
           byte != '>' && byte != '&';
}

void gt_put_escaped(FILE *out, const char *text, gt_syntax syntax)
{
    while (*text) {
        size_t plain = 0;
        while (is_always_itself(text[plain]))
            plain++;
        if (plain) {
            fwrite_unlocked(text, 1, plain, out);
            text += plain;
            continue;
        }
        uint32_t code = 0;
        size_t length = gt_utf8_decode(text, &code);
        const char *instead = length ? replacement(code, syntax) : "\xef\xbf\xbd";
        if (instead)
            fputs(instead, out);
        else if (gt_is_control(code) && syntax != GT_IN_BINARY)
            fprintf(out, syntax == GT_IN_JSON || code > 0xff ? "\\u%04x" : "\\x%02x", code);
        else
            fwrite(text, 1, length, out);
        text += length ? length : 1;
    }
}

void gt_put_json_string(FILE *out, const char *text)
{
    fputc('"', out);
    gt_put_escaped(out, text, GT_IN_JSON);
    fputc('"', out);
}
