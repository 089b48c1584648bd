/* What an archive's events refer to. It is collected as they are written, and written after them.
 */
#ifndef GT_GTEXPORT_OTF2_DEFINITIONS_H
#define GT_GTEXPORT_OTF2_DEFINITIONS_H

#include "analysis/gtexport/names.h"
#include "analysis/gtexport/otf2/regions.h"
#include "analysis/gtexport/tracks/steps.h"

/* Readers pair messages by their order. So each end that has no partner goes on one of these
 * communicators, where it cannot take another's. The job's own follow, by their numbers. */
enum { GT_COMM_OF_LONE_SENDS, GT_COMM_OF_LONE_RECEIVES, GT_FIRST_COMM };

typedef struct {
    int32_t rank;
    uint32_t lane;
    int32_t ordinal; /* of its GPU, or -1 */
    OTF2_StringRef name;
    uint64_t events;
    gt_meter meter; /* that it holds, or GT_METER_COUNT */
} gt_location;

typedef struct {
    const gt_query *query;
    const gt_map *comms; /* of gt_comm */
    int32_t size;
    int64_t last_ns;
    bool has_meters;
    gt_names strings;
    GT_VECTOR(gt_region) regions;
    GT_VECTOR(gt_location) locations; /* by rank and lane; every world rank has lane 0 */
    OTF2_StringRef *comm_names;       /* by a gt_comm's number; 0 if none was seen */
} gt_definitions;

/* An attribute's number is that of its gt_field, and a metric's that of its gt_meter. */
void gt_write_definitions(gt_definitions *all, OTF2_Archive *archive);

#endif
