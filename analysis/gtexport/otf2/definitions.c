#include "analysis/gtexport/otf2/definitions.h"

#include "analysis/gtexport/fields.h"
#include "analysis/gtexport/otf2/records.h"
#include "analysis/gtexport/readings.h"

/* A definition must fit in a chunk: a text, or a group with up to nine bytes for each member. */
enum { LONGEST_TEXT = 200000, BYTES_FOR_A_MEMBER = 9, SPARE_BYTES = 4096 };

typedef struct {
    gt_definitions *all;
    OTF2_GlobalDefWriter *writer;
    uint32_t strings_written, groups;
} output;

/* Whatever is named must have been defined before. */
static void write_new_strings(output *to)
{
    const gt_names *strings = &to->all->strings;
    for (; to->strings_written < gt_names_count(strings); to->strings_written++) {
        const char *text = gt_names_text(strings, to->strings_written);
        char *cut = strlen(text) > LONGEST_TEXT ? gt_printable(text, LONGEST_TEXT / 8) : NULL;
        gt_otf2_check(
            OTF2_GlobalDefWriter_WriteString(to->writer, to->strings_written, cut ? cut : text));
        free(cut);
    }
}

static OTF2_StringRef string(output *to, const char *text)
{
    OTF2_StringRef number = gt_names_add(&to->all->strings, text);
    write_new_strings(to);
    return number;
}

/* Frees the text. */
static OTF2_StringRef made_string(output *to, char *text)
{
    OTF2_StringRef number = string(to, text);
    free(text);
    return number;
}

static void write_kinds(output *to)
{
    const gt_definitions *all = to->all;
    gt_otf2_check(OTF2_GlobalDefWriter_WriteParadigm(
        to->writer, OTF2_PARADIGM_MPI, string(to, "MPI"), OTF2_PARADIGM_CLASS_PROCESS));
    gt_otf2_check(OTF2_GlobalDefWriter_WriteParadigm(
        to->writer, OTF2_PARADIGM_CUDA, string(to, "CUDA"), OTF2_PARADIGM_CLASS_ACCELERATOR));
    for (uint32_t i = 0; i < GT_FIELDS; i++)
        gt_otf2_check(OTF2_GlobalDefWriter_WriteAttribute(
            to->writer, i, string(to, gt_fields[i].name), 0,
            gt_fields[i].content < GT_HOLDS_WORD ? OTF2_TYPE_INT64 : OTF2_TYPE_STRING));
    for (uint32_t i = 0; i < all->regions.count; i++) {
        const gt_region *region = &all->regions.items[i];
        gt_otf2_check(OTF2_GlobalDefWriter_WriteRegion(to->writer, i, region->name, region->symbol,
                                                       region->kind, region->role, region->paradigm,
                                                       OTF2_REGION_FLAG_NONE, region->kind, 0, 0));
    }
}

static OTF2_SystemTreeNodeRef node_of(output *to, gt_map *nodes, int32_t rank)
{
    const gt_rank_row *row = gt_query_find_rank(to->all->query, rank);
    OTF2_StringRef host = string(to, row ? gt_query_string(to->all->query, row->host) : "unknown");
    OTF2_SystemTreeNodeRef *node = gt_map_put(nodes, host);
    if (!*node) {
        *node = (OTF2_SystemTreeNodeRef)nodes->count;
        gt_otf2_check(OTF2_GlobalDefWriter_WriteSystemTreeNode(to->writer, *node, host,
                                                               string(to, "node"), 0));
        gt_otf2_check(OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(
            to->writer, *node, OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY));
    }
    return *node;
}

static void write_process(output *to, gt_map *nodes, int32_t rank)
{
    const gt_query *query = to->all->query;
    const gt_rank_row *row = gt_query_find_rank(query, rank);
    OTF2_SystemTreeNodeRef node = node_of(to, nodes, rank);
    gt_otf2_check(OTF2_GlobalDefWriter_WriteLocationGroup(
        to->writer, (uint32_t)rank, made_string(to, gt_format("rank %d", rank)),
        OTF2_LOCATION_GROUP_TYPE_PROCESS, node, OTF2_UNDEFINED_LOCATION_GROUP));
    OTF2_AttributeValue note = {.stringRef = row ? made_string(to, gt_ending_note(query, row))
                                                 : string(to, "not recorded")};
    gt_otf2_check(OTF2_GlobalDefWriter_WriteLocationGroupProperty(
        to->writer, (uint32_t)rank, string(to, "note"), OTF2_TYPE_STRING, note));
}

/* A process has the number of its rank, and the GPUs as each rank sees them follow. */
static OTF2_LocationGroupRef group_of(output *to, gt_map *nodes, gt_map *gpus,
                                      const gt_location *at)
{
    if (at->ordinal < 0)
        return (uint32_t)at->rank;
    OTF2_LocationGroupRef *group =
        gt_map_put(gpus, gt_location_of(at->rank, (uint32_t)at->ordinal));
    if (!*group) {
        *group = (uint32_t)to->all->size + (uint32_t)gpus->count - 1;
        OTF2_StringRef name = made_string(to, gt_format("rank %d GPU %d", at->rank, at->ordinal));
        gt_otf2_check(OTF2_GlobalDefWriter_WriteLocationGroup(
            to->writer, *group, name, OTF2_LOCATION_GROUP_TYPE_ACCELERATOR,
            node_of(to, nodes, at->rank), (uint32_t)at->rank));
    }
    return *group;
}

static void write_system(output *to)
{
    const gt_definitions *all = to->all;
    OTF2_StringRef machine = string(to, "machine");
    gt_otf2_check(OTF2_GlobalDefWriter_WriteSystemTreeNode(to->writer, 0, machine, machine,
                                                           OTF2_UNDEFINED_SYSTEM_TREE_NODE));
    gt_otf2_check(OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(to->writer, 0,
                                                                 OTF2_SYSTEM_TREE_DOMAIN_MACHINE));
    gt_map nodes = GT_MAP_OF(OTF2_SystemTreeNodeRef), gpus = GT_MAP_OF(OTF2_LocationGroupRef);
    for (int32_t rank = 0; rank < all->size; rank++)
        write_process(to, &nodes, rank);
    for (size_t i = 0; i < all->locations.count; i++) {
        const gt_location *at = &all->locations.items[i];
        gt_otf2_check(OTF2_GlobalDefWriter_WriteLocation(
            to->writer, gt_location_of(at->rank, at->lane), at->name,
            at->meter < GT_METER_COUNT ? OTF2_LOCATION_TYPE_METRIC
            : at->ordinal < 0          ? OTF2_LOCATION_TYPE_CPU_THREAD
                                       : OTF2_LOCATION_TYPE_ACCELERATOR_STREAM,
            at->events, group_of(to, &nodes, &gpus, at)));
    }
    gt_map_clear(&nodes);
    gt_map_clear(&gpus);
}

static void write_metrics(output *to)
{
    const gt_definitions *all = to->all;
    for (uint32_t meter = 0; all->has_meters && meter < GT_METER_COUNT; meter++) {
        OTF2_StringRef name = string(to, gt_meter_names[meter].chart_name);
        gt_otf2_check(OTF2_GlobalDefWriter_WriteMetricMember(
            to->writer, meter, name, name, OTF2_METRIC_TYPE_OTHER,
            gt_meter_is_total(meter) ? OTF2_METRIC_ABSOLUTE_NEXT : OTF2_METRIC_ABSOLUTE_POINT,
            OTF2_TYPE_UINT64, OTF2_BASE_DECIMAL, 0, string(to, gt_meter_names[meter].chart_unit)));
        gt_otf2_check(OTF2_GlobalDefWriter_WriteMetricClass(
            to->writer, meter, 1, &meter, OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_UNKNOWN));
    }
    for (size_t i = 0; i < all->locations.count; i++) {
        const gt_location *at = &all->locations.items[i];
        if (at->meter < GT_METER_COUNT)
            gt_otf2_check(OTF2_GlobalDefWriter_WriteMetricClassRecorder(
                to->writer, at->meter, gt_location_of(at->rank, at->lane)));
    }
}

/* A timeline does not have the order of a communicator's members, so events give world ranks. */
static OTF2_GroupRef write_group(output *to, const uint64_t *members, uint32_t count)
{
    gt_otf2_check(OTF2_GlobalDefWriter_WriteGroup(to->writer, to->groups, 0,
                                                  OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI,
                                                  OTF2_GROUP_FLAG_GLOBAL_MEMBERS, count, members));
    return to->groups++;
}

static void write_comm(output *to, OTF2_CommRef number, OTF2_StringRef name, OTF2_GroupRef group)
{
    gt_otf2_check(OTF2_GlobalDefWriter_WriteComm(to->writer, number, name, group,
                                                 OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE));
}

static void write_comms(output *to)
{
    const gt_definitions *all = to->all;
    uint32_t size = (uint32_t)all->size;
    uint64_t *members = gt_alloc(size, sizeof *members);
    for (uint32_t rank = 0; rank < size; rank++)
        members[rank] = rank; /* which is also its first location */
    gt_otf2_check(OTF2_GlobalDefWriter_WriteGroup(to->writer, to->groups++, 0,
                                                  OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI,
                                                  OTF2_GROUP_FLAG_NONE, size, members));
    OTF2_GroupRef world = write_group(to, members, size);
    write_comm(to, GT_COMM_OF_LONE_SENDS, string(to, "(unmatched sends)"), world);
    write_comm(to, GT_COMM_OF_LONE_RECEIVES, string(to, "(unmatched receives)"), world);
    gt_comm *comms = gt_alloc(all->comms->count, sizeof *comms);
    size_t position = 0;
    for (const gt_comm *comm; (comm = gt_map_next(all->comms, &position));)
        comms[comm->number] = *comm;
    for (uint32_t i = 0; i < all->comms->count; i++) {
        uint32_t count = 0;
        for (uint64_t rank = 0; rank < 64 * comms[i].members.count; rank++)
            if (comms[i].members.items[rank / 64] >> rank % 64 & 1)
                members[count++] = rank;
        write_comm(to, GT_FIRST_COMM + i,
                   all->comm_names[i] ? all->comm_names[i] : string(to, "(communicator)"),
                   count == size ? world : write_group(to, members, count));
    }
    free(comms);
    free(members);
}

/* They are empty, but readers look for them. */
static void write_local_definitions(const gt_definitions *all, OTF2_Archive *archive)
{
    gt_otf2_check(OTF2_Archive_OpenDefFiles(archive));
    for (size_t i = 0; i < all->locations.count; i++) {
        const gt_location *at = &all->locations.items[i];
        gt_otf2_check(OTF2_Archive_CloseDefWriter(
            archive, OTF2_Archive_GetDefWriter(archive, gt_location_of(at->rank, at->lane))));
    }
    gt_otf2_check(OTF2_Archive_CloseDefFiles(archive));
}

void gt_write_definitions(gt_definitions *all, OTF2_Archive *archive)
{
    int64_t chunk = (int64_t)all->size * BYTES_FOR_A_MEMBER + SPARE_BYTES;
    gt_otf2_check(OTF2_Archive_SetDefChunkSize(archive, gt_max(chunk, OTF2_CHUNK_SIZE_MIN)));
    write_local_definitions(all, archive);
    output to = {all, .writer = OTF2_Archive_GetGlobalDefWriter(archive)};
    gt_otf2_check(OTF2_GlobalDefWriter_WriteClockProperties(
        to.writer, GT_SECOND, 0, (uint64_t)all->last_ns + 1, OTF2_UNDEFINED_TIMESTAMP));
    write_new_strings(&to);
    write_kinds(&to);
    write_system(&to);
    write_metrics(&to);
    write_comms(&to);
}
