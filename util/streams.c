#include "util/streams.h"

#include "util/memory.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

typedef struct {
    FILE *plain;
    char held[5]; /* the beginning of a character that the next write ends */
} filter;

static const char *output_file;

bool gt_locale_is_utf8(void)
{
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < GT_COUNT(names); i++) {
        const char *value = getenv(names[i]);
        if (value && *value)
            return strcasestr(value, "utf-8") || strcasestr(value, "utf8");
    }
    return false;
}

bool gt_is_ascii_terminal(int fd)
{
    int error = errno;
    bool is = !gt_locale_is_utf8() && isatty(fd);
    errno = error;
    return is;
}

static void put_beyond_ascii(filter *to, char byte)
{
    size_t length = strlen(to->held);
    uint32_t code = 0;
    to->held[length] = byte;
    if (!gt_utf8_decode(to->held, &code) && length + 2 < sizeof to->held)
        return;
    fprintf(to->plain, "%.*s", (int)gt_text_width(to->held), "????");
    memset(to->held, 0, sizeof to->held);
}

static ssize_t write_filtered(void *cookie, const char *data, size_t size)
{
    filter *to = cookie;
    /* Asked each time, since gtstats points stdout at its files. */
    bool is_ascii = gt_is_ascii_terminal(fileno(to->plain));
    for (size_t i = 0; i < size; i++)
        if (is_ascii && (unsigned char)data[i] >= 0x80)
            put_beyond_ascii(to, data[i]);
        else
            putc_unlocked(data[i], to->plain);
    return fflush(to->plain) == 0 && !ferror(to->plain) ? (ssize_t)size : 0;
}

static int close_filtered(void *cookie)
{
    int status = fclose(((filter *)cookie)->plain);
    free(cookie);
    return status;
}

static FILE *filtered(FILE *plain)
{
    filter *to = gt_alloc(1, sizeof *to);
    to->plain = plain;
    FILE *stream = fopencookie(
        to, "w", (cookie_io_functions_t){.write = write_filtered, .close = close_filtered});
    if (!stream)
        gt_die("out of memory");
    setvbuf(stream, NULL, _IOLBF, 0);
    return stream;
}

FILE *gt_stream_to(int fd)
{
    FILE *plain = fdopen(fd, "w");
    return plain && gt_is_ascii_terminal(fd) ? filtered(plain) : plain;
}

void gt_streams_prepare(void)
{
    /* The next file to be opened would take a closed stream's number, and get our messages. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            gt_die("cannot open /dev/null: %s", strerror(errno));
    signal(SIGXFSZ, SIG_IGN);
    if (gt_is_ascii_terminal(STDOUT_FILENO))
        stdout = filtered(stdout);
}

void gt_name_output(const char *path)
{
    output_file = path;
}

void gt_output_failed(const char *path)
{
    gt_die("cannot write %s: %s", path && strcmp(path, "-") != 0 ? path : "to standard output",
           strerror(errno));
}

void gt_check_output(void)
{
    if (ferror(stdout))
        gt_output_failed(output_file);
}

void gt_flush_output(void)
{
    /* NFS tells of a full disk only when a descriptor is closed. */
    if (fflush(stdout) != 0 || ferror(stdout) || close(dup(STDOUT_FILENO)) != 0)
        gt_output_failed(output_file);
}
