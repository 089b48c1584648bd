/* gtexport: a timeline, or part of it, in the format of another tool. */
#include "analysis/gtexport/events.h"
#include "analysis/gtexport/export.h"
#include "analysis/output_name.h"
#include "analysis/scan.h"
#include "trace/synthetic.h"
#include "util/progress.h"
#include "util/streams.h"

typedef struct {
    const char *extensions, *ending;
    void (*write)(const gt_export *export);
} format;

#define GT_EXPORT(name, extensions, ending, help) {extensions, ending, gt_export_##name},
static const format formats[] = {
#include "trace/exports.def"
};
#undef GT_EXPORT

#define GT_EXPORT(name, ...) #name,
static const char *const format_names[] = {
#include "trace/exports.def"
    NULL};
#undef GT_EXPORT

#define GT_EXPORT(name, extensions, ending, help) "\n" #name ": " help
static const char type_help[] = "the format, if the output's extension does not say"
#include "trace/exports.def"
    ;
#undef GT_EXPORT

static const char *type, *output, *overwrite, *quiet;

static const gt_option options[] = {
    {"type", 't', "TYPE", type_help, .value = &type, .offers = format_names},
    {"output", 'o', "FILE",
     "the file to write or replace; - for stdout (by default beside the input)", .value = &output},
    {"force-overwrite", 'f', NULL, "replace a file of the default name too", .value = &overwrite},
    {"quiet", 'q', NULL, "do not name the file that was written", .value = &quiet},
    {0}};

static const gt_command command = {
    .name = "gtexport",
    .usage = "[OPTIONS] TIMELINE | FOLDER | TRACE...",
    .summary = "Writes a job's events, messages and GPU gaps in the format of another tool.",
    .examples = "gtexport job.h5 -o job.pftrace\n"
                "gtexport job.h5 -t sqlite\n"
                "gtexport run --ranks 0-3 --from 2s --to 2.5s -o step.json\n",
    .tables = {options, GT_QUERY_OPTIONS_BUT_FORMAT}};

static const format *choose_format(void)
{
    if (type)
        return &formats[gt_option_choice("--type", type, format_names)];
    if (!output)
        gt_usage_error("give a format with -t, or a file such as job.pftrace with -o; see --help");
    const char *dot = strrchr(output, '.');
    for (size_t i = 0; i < GT_COUNT(formats); i++)
        if (dot && gt_option_is_among(dot + 1, formats[i].extensions))
            return &formats[i];
    gt_usage_error("the name '%s' does not tell the format; add -t TYPE (see --help)", output);
}

int main(int argc, char **argv)
{
    gt_message_init(command.name);
    gt_streams_prepare();
    int count = gt_options_parse(&command, argc, argv);
    if (output && !*output)
        gt_usage_error("-o needs the name of a file, as in -o job.pftrace");
    const format *chosen = choose_format();
    gt_query query;
    gt_query_open(&query, argv, count);
    if (query.is_narrowed)
        gt_need_some_time(&query);
    char *path = output ? gt_strdup(output)
                        : gt_default_output(argv[0], chosen->ending, gt_option_is_on(overwrite));
    gt_refuse_hdf5_as_output(path);
    char *source = gt_query_as_words(argv, count);
    gt_say_if_synthetic(query.timeline);
    if (gt_synthetic_label(query.timeline))
        gt_append(&source, " # " GT_SYNTHETIC_WORDS, gt_synthetic_label(query.timeline));
    gt_events_show_progress(path);
    chosen->write(&(gt_export){&query, path, source});
    gt_progress_end();
    if (!output && !gt_option_is_on(quiet))
        gt_say("wrote %s", path);
    free(source);
    free(path);
    gt_query_close(&query);
    return GT_EXIT_OK;
}
