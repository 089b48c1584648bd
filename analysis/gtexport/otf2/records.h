/* Writes the events of one rank at a time. Each location is a file with a large buffer, so only a
 * rank's first few are open at once; the events of the others wait in a spool. */
#ifndef GT_GTEXPORT_OTF2_RECORDS_H
#define GT_GTEXPORT_OTF2_RECORDS_H

#include "analysis/gtexport/otf2/archive.h"

typedef enum {
    GT_RECORD_ATTRIBUTE, /* of the lane's next record, whose turn it must be next */
    GT_RECORD_ENTER,
    GT_RECORD_LEAVE,
    GT_RECORD_METRIC,
    GT_RECORD_SEND,
    GT_RECORD_ISEND,
    GT_RECORD_ISEND_COMPLETE,
    GT_RECORD_RECV,
    GT_RECORD_IRECV_REQUEST,
    GT_RECORD_IRECV,
    GT_RECORD_COLLECTIVE_BEGIN,
    GT_RECORD_COLLECTIVE_END,
    GT_RECORD_COLLECTIVE_REQUEST,
    GT_RECORD_COLLECTIVE_COMPLETE
} gt_record_type;

typedef struct {
    int64_t lane, time_ns;
    gt_record_type type;
    uint32_t of;    /* the region, attribute, meter or communicator */
    uint32_t peer;  /* or root */
    uint32_t tag;   /* or a collective's operation, or an attribute's OTF2_Type */
    uint64_t bytes; /* sent by a collective; or an attribute's or meter's value */
    uint64_t received, request;
} gt_record;

static inline OTF2_LocationRef gt_location_of(int32_t rank, uint32_t lane)
{
    return (uint64_t)lane << 32 | (uint32_t)rank;
}

typedef struct gt_records gt_records;

gt_records *gt_records_begin(OTF2_Archive *archive, int32_t rank);
void gt_records_add(gt_records *records, const gt_record *record);

/* Gives each of so many lanes a file and its number of events, and frees `records`. */
void gt_records_end(gt_records *records, uint32_t lanes, uint64_t *counts);

#endif
