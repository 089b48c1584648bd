#include "analysis/gtstats/output.h"

#include "analysis/html.h"
#include "analysis/synthetic.h"
#include "util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* In the order of gt_style. */
static const char *const extensions[] = {"txt", "txt", "csv", "tsv", "json", "html", "html"};

static const gt_task *last_on_stdout;
static const gt_query *reported;
static char *draft;
static int real_stdout = -1;

char *gt_output_path(const char *base, const gt_task *task)
{
    char *path = gt_format("%s_%s.%s", base, task->choice.words,
                           gt_task_is_folded(task) ? "folded" : extensions[task->style]);
    for (char *at = path + strlen(base); (at = strchr(at, ':'));)
        *at = '_';
    return path;
}

static _Noreturn void fail_to_write(const gt_task *task)
{
    gt_die("cannot write %s: %s", task->path, strerror(errno));
}

void gt_output_check(const gt_task *task, bool may_overwrite)
{
    struct stat status;
    if (lstat(task->path, &status) == 0 && !may_overwrite)
        gt_die("%s exists; --force-overwrite true replaces it", task->path);
    if (!gt_prepare_folder_of(task->path))
        fail_to_write(task);
}

static void flush_stdout(void)
{
    if (gt_finish_output() != GT_EXIT_OK)
        exit(GT_EXIT_FAULT);
}

static void divert_stdout(const gt_task *task)
{
    flush_stdout();
    draft = gt_draft_path(task->path);
    gt_remove_on_exit(draft);
    real_stdout = dup(STDOUT_FILENO);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (fd < 0)
        fail_to_write(task);
    if (real_stdout < 0 || dup2(fd, STDOUT_FILENO) < 0)
        fail_to_write(task);
    close(fd);
}

static void close_wrapper(const gt_task *task)
{
    if (task->style == GT_AS_JSON && task->is_labelled)
        puts("}");
    else if (task->style == GT_AS_HDOC)
        gt_html_end_document();
}

/* Tables are set apart by an empty line, but share one JSON object or HTML document. */
static void introduce(const gt_task *task, const gt_task *before)
{
    gt_style style = task->style;
    bool continues = before && before->style == style;
    if (before && !continues)
        close_wrapper(before);
    if (before && !(continues && (style == GT_AS_JSON || style == GT_AS_HDOC)))
        putchar('\n');
    if (style == GT_AS_COLUMN && !gt_task_is_folded(task) && !before)
        gt_tell_if_synthetic(reported, style, "");
    if (style == GT_AS_HDOC && !continues)
        gt_html_begin_document();
    if (style == GT_AS_HDOC)
        gt_html_title(task->choice.words);
    else if (style == GT_AS_JSON && task->is_labelled)
        printf("%s\"%s\": ", continues ? "," : "{", task->choice.words);
    else if ((style == GT_AS_COLUMN || style == GT_AS_TABLE) && task->is_labelled)
        printf("** %s\n", task->choice.words);
}

void gt_output_start(const gt_query *query, const gt_task *first)
{
    reported = query;
    if (first->path || first->style != GT_AS_COLUMN || gt_task_is_folded(first))
        gt_tell_if_synthetic(query, GT_AS_TABLE, "");
}

gt_style gt_output_begin(const gt_task *task)
{
    if (task->path)
        divert_stdout(task);
    introduce(task, task->path ? NULL : last_on_stdout);
    last_on_stdout = task->path ? last_on_stdout : task;
    return task->style == GT_AS_HDOC ? GT_AS_HTABLE : task->style;
}

void gt_output_end(const gt_task *task)
{
    if (!task->path) {
        flush_stdout(); /* or the next report's progress could wipe half a line behind a pipe */
        return;
    }
    close_wrapper(task);
    if (fflush(stdout) != 0 || ferror(stdout) || fsync(STDOUT_FILENO) != 0 ||
        dup2(real_stdout, STDOUT_FILENO) < 0 || rename(draft, task->path) != 0)
        fail_to_write(task);
    close(real_stdout);
    gt_remove_on_exit(NULL);
    free(draft);
}

void gt_output_finish(void)
{
    if (last_on_stdout)
        close_wrapper(last_on_stdout);
}
