/* Writes the fields of Protocol Buffers' messages. */
#ifndef GT_GTEXPORT_FORMATS_PROTOBUF_H
#define GT_GTEXPORT_FORMATS_PROTOBUF_H

#include "analysis/bytes.h"

/* Any integer type but the sint and fixed ones, a bool or an enum. */
void gt_proto_number(gt_bytes *to, unsigned field, uint64_t number);
void gt_proto_fixed64(gt_bytes *to, unsigned field, uint64_t number);
void gt_proto_string(gt_bytes *to, unsigned field, const char *text);

/* Around the fields of a nested message. The first returns what the second takes. */
size_t gt_proto_begin(gt_bytes *to, unsigned field);
void gt_proto_end(gt_bytes *to, size_t start);

#endif
