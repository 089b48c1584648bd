#include "analysis/gtstats/output.h"

#include "analysis/html.h"
#include "analysis/output_name.h"
#include "analysis/synthetic.h"
#include "util/outfile.h"
#include "util/streams.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* In the order of gt_style. */
static const char *const extensions[] = {"txt", "txt", "csv", "tsv", "json", "html", "html"};

static const gt_task *last_on_stdout;
static const gt_query *reported;
static gt_outfile file;
static int real_stdout = -1;

char *gt_output_path(const char *base, const gt_task *task)
{
    char *path = gt_format("%s_%s.%s", base, task->choice.words,
                           gt_task_is_folded(task) ? "folded" : extensions[task->style]);
    for (char *at = path + strlen(base); (at = strchr(at, ':'));)
        *at = '_';
    return path;
}

void gt_output_check(const gt_task *task, bool may_overwrite)
{
    struct stat status;
    if (lstat(task->path, &status) == 0 && !may_overwrite)
        gt_die("%s exists; --force-overwrite true replaces it", task->path);
    gt_refuse_hdf5_as_output(task->path);
    gt_outfile_prepare(task->path);
}

static void divert_stdout(const gt_task *task)
{
    gt_flush_output();
    file = gt_outfile_open(task->path);
    real_stdout = dup(STDOUT_FILENO);
    if (real_stdout < 0 || dup2(file.fd, STDOUT_FILENO) < 0)
        gt_output_failed(task->path);
    gt_name_output(task->path);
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
        gt_flush_output(); /* or the next report's progress could wipe half a line behind a pipe */
        return;
    }
    close_wrapper(task);
    gt_flush_output();
    gt_outfile_finish(&file);
    if (dup2(real_stdout, STDOUT_FILENO) < 0)
        gt_output_failed(task->path);
    close(real_stdout);
    gt_name_output(NULL);
}

void gt_output_finish(void)
{
    if (last_on_stdout)
        close_wrapper(last_on_stdout);
}
