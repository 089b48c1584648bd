/* gtview: a job as one page to look at, a figure, or a map in the terminal. */
#include "analysis/gtview/outputs.h"
#include "analysis/output_name.h"
#include "analysis/synthetic.h"
#include "util/outfile.h"
#include "util/streams.h"

#include <strings.h>

static const char *output, *overwrite, *max_size = "25MB", *text, *quiet;

enum { SMALLEST_PAGE = 500000 };

static const gt_option options[] = {
    {"output", 'o', "FILE",
     "the page (.html) or figure (.svg) to write or replace; - for a page on stdout "
     "(by default a page beside the input)",
     .value = &output},
    {"force-overwrite", 'f', NULL, "replace a file of the default name too", .value = &overwrite},
    {"max-size", 0, "SIZE",
     "reduce the timeline's detail to keep the page below this (default 25MB)", .value = &max_size},
    {"text", 0, NULL, "draw the map of ranks and time in the terminal instead", .value = &text},
    {"quiet", 'q', NULL, "do not name the file that was written", .value = &quiet},
    {0}};

static const gt_command command = {
    .name = "gtview",
    .usage = "[OPTIONS] TIMELINE | FOLDER | TRACE...",
    .summary = "Writes one page with a job's findings and timeline, which any browser opens.",
    .examples = "gtview job.h5 -o job.html\n"
                "gtview --from 2.5s --to 2.6s --ranks 0-7 job.h5 -o detail.html\n"
                "gtview job.h5 -o job.svg\n"
                "gtview --text job.h5\n",
    .tables = {options, GT_QUERY_OPTIONS_BUT_FORMAT}};

/* From the last dot of the last part on; "" if there is none. */
static const char *extension_of(const char *path)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *dot = strrchr(name, '.');
    return dot && dot > name ? dot : name + strlen(name);
}

static bool wants_figure(const char *path)
{
    const char *extension = extension_of(path);
    if (strcasecmp(extension, ".svg") == 0)
        return true;
    if (*extension && strcasecmp(extension, ".html") != 0 && strcasecmp(extension, ".htm") != 0)
        gt_usage_error("-o takes a name that ends in .html or .svg, not '%s'; gtexport writes "
                       "other formats",
                       path);
    return false;
}

static void write_file(const char *path, const gt_request *request, const gt_page_wishes *page)
{
    gt_refuse_hdf5_as_output(path);
    gt_outfile file = gt_outfile_open(path);
    bool is_reduced = false;
    if (page)
        is_reduced = gt_write_page(file.stream, request, page);
    else
        gt_write_figure(file.stream, request);
    long size = file.draft ? ftell(file.stream) : -1;
    gt_outfile_finish(&file);
    const char *remark = page && size > page->most_size
                             ? ", more than --max-size: the totals of so many ranks need that"
                         : is_reduced ? "; its totals are exact, and --from, --to and --ranks show "
                                        "the detail that did not fit"
                                      : "";
    if (size >= 0 && (*remark || !gt_option_is_on(quiet)))
        gt_say("wrote %s (%s)%s", path, gt_label_bytes(size).text, remark);
}

int main(int argc, char **argv)
{
    gt_message_init(command.name);
    gt_streams_prepare();
    int count = gt_options_parse(&command, argc, argv);
    gt_page_wishes page = {0};
    if (gt_option_is_on(text) && output)
        gt_usage_error("--text prints to the terminal, and does not go with -o");
    if (output && !*output)
        gt_usage_error("-o needs the name of a file, as in -o job.html");
    if (!gt_parse_size(max_size, &page.most_size) || page.most_size < SMALLEST_PAGE)
        gt_usage_error("--max-size takes a size from 500kB up, such as 5MB, not '%s'", max_size);
    bool is_figure = output && wants_figure(output);

    gt_request request = gt_request_open(argv, count, !is_figure && !gt_option_is_on(text));
    if (gt_option_is_on(text)) {
        gt_tell_if_synthetic(&request.query, GT_AS_COLUMN, "");
        gt_print_text_map(&request);
    } else {
        gt_say_if_synthetic(request.query.timeline);
        char *path = output ? gt_strdup(output)
                            : gt_default_output(argv[0], ".html", gt_option_is_on(overwrite));
        page.inputs = gt_inputs_as_words(argv, count);
        write_file(path, &request, is_figure ? NULL : &page);
        free(page.inputs);
        free(path);
    }
    gt_request_close(&request);
    gt_flush_output();
    return GT_EXIT_OK;
}
