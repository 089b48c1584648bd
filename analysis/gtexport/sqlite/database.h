/* The SQLite file and its tables. Any failure ends the command, and leaves no file behind. */
#ifndef GT_GTEXPORT_SQLITE_DATABASE_H
#define GT_GTEXPORT_SQLITE_DATABASE_H

#include "analysis/gtexport/export.h"
#include "analysis/gtexport/names.h"

typedef enum {
#define GT_TABLE(id, name, columns) GT_SQL_##id,
#include "analysis/gtexport/sqlite/tables.def"
#undef GT_TABLE
    GT_SQL_TABLES
} gt_sql_table;

typedef struct gt_database gt_database;

gt_database *gt_database_create(const gt_export *export);

/* Adds a row. Texts need no escaping. */
void gt_database_add(gt_database *database, gt_sql_table table, const gt_cell *cells, size_t count);

#define gt_insert(database, table, ...)                                                            \
    gt_database_add(database, table, (gt_cell[]){__VA_ARGS__}, GT_COUNT(((gt_cell[]){__VA_ARGS__})))

/* Those that become StringIds. */
gt_names *gt_database_strings(gt_database *database);

static inline gt_cell gt_string_id(gt_database *database, const char *lasting)
{
    return gt_number(gt_names_add_lasting(gt_database_strings(database), lasting));
}

void gt_database_finish(gt_database *database);

#endif
