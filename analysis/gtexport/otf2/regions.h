/* What OTF2 is told of a kind of event: its paradigm and role, and a collective's operation. */
#ifndef GT_GTEXPORT_OTF2_REGIONS_H
#define GT_GTEXPORT_OTF2_REGIONS_H

#include "analysis/gtexport/events.h"

#include <otf2/otf2.h>

enum { GT_NO_OPERATION = -1 };

typedef struct {
    OTF2_StringRef name, symbol, kind;
    OTF2_RegionRole role;
    OTF2_Paradigm paradigm;
    int operation; /* an OTF2_CollectiveOp, or GT_NO_OPERATION */
} gt_region;

/* Leaves the strings to the caller. */
gt_region gt_region_of(const gt_event *event);

#endif
