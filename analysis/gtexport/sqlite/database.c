#include "analysis/gtexport/sqlite/database.h"

#include "util/file.h"

#include <errno.h>
#include <sqlite3.h>
#include <string.h>

static const struct {
    const char *name, *columns;
} tables[GT_SQL_TABLES] = {
#define GT_TABLE(id, name, columns) {name, columns},
#include "analysis/gtexport/sqlite/tables.def"
#undef GT_TABLE
};

struct gt_database {
    gt_outfile file;
    sqlite3 *connection;
    sqlite3_stmt *inserts[GT_SQL_TABLES];
    gt_names strings;
};

/* Of a file that has hit a limit, SQLite itself only says "disk I/O error". */
static void check(const gt_database *database, int status)
{
    if (status == SQLITE_OK || status == SQLITE_DONE)
        return;
    int error = sqlite3_system_errno(database->connection);
    error = error ? error : errno;
    const char *cause = error && (status == SQLITE_IOERR || status == SQLITE_CANTOPEN)
                            ? strerror(error)
                            : sqlite3_errmsg(database->connection);
    gt_die("cannot write %s: %s",
           database->file.scratch ? gt_temp_name("database") : database->file.path, cause);
}

static void execute(const gt_database *database, const char *sql)
{
    check(database, sqlite3_exec(database->connection, sql, NULL, NULL, NULL));
}

static void create_table(gt_database *database, gt_sql_table table)
{
    char *create = gt_format("CREATE TABLE %s (", tables[table].name);
    char *insert = gt_format("INSERT INTO %s VALUES (", tables[table].name);
    char *columns = gt_strdup(tables[table].columns), *rest = NULL;
    const char *comma = "";
    for (char *name = strtok_r(columns, " ", &rest); name; name = strtok_r(NULL, " ", &rest)) {
        const char *type = name + strcspn(name, ":");
        bool is_null = *name == '!';
        gt_append(&create, "%s\n    \"%.*s\" %s", comma, (int)(type - name) - is_null,
                  name + is_null,
                  !*type                      ? "INTEGER"
                  : strcmp(type, ":KEY") == 0 ? "INTEGER PRIMARY KEY"
                                              : type + 1);
        gt_append(&insert, "%s%s", comma, is_null ? "NULL" : "?");
        comma = ",";
    }
    gt_append(&create, "\n)");
    gt_append(&insert, ")");
    execute(database, create);
    check(database,
          sqlite3_prepare_v2(database->connection, insert, -1, &database->inserts[table], NULL));
    free(columns);
    free(insert);
    free(create);
}

gt_database *gt_database_create(const gt_export *export)
{
    gt_database *database = gt_alloc(1, sizeof *database);
    database->file = gt_outfile_open_binary(export->path);
    database->strings = gt_names_create(GT_IN_BINARY);
    const char *draft = gt_outfile_stage(&database->file);
    /* SQLite may take a name that begins with "file:" for a URI. */
    char *path = gt_format("%s%s", *draft == '/' ? "" : "./", draft);
    /* Nobody else knows of the file, and a cluster's file system may have no locks. */
    check(database,
          sqlite3_open_v2(path, &database->connection,
                          SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                          "unix-none"));
    free(path);
    execute(database, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    for (gt_sql_table table = 0; table < GT_SQL_TABLES; table++)
        create_table(database, table);
    return database;
}

static int bind(sqlite3_stmt *insert, int place, const gt_cell *cell)
{
    if (!cell->is_known)
        return sqlite3_bind_null(insert, place);
    if (cell->text)
        return sqlite3_bind_text(insert, place, gt_escaped(cell->text, GT_IN_BINARY), -1, free);
    return cell->is_real ? sqlite3_bind_double(insert, place, cell->real)
                         : sqlite3_bind_int64(insert, place, cell->number);
}

void gt_database_add(gt_database *database, gt_sql_table table, const gt_cell *cells, size_t count)
{
    sqlite3_stmt *insert = database->inserts[table];
    if ((int)count != sqlite3_bind_parameter_count(insert))
        gt_die("a row does not fit the table %s; please report this", tables[table].name);
    for (size_t i = 0; i < count; i++)
        check(database, bind(insert, (int)i + 1, &cells[i]));
    check(database, sqlite3_step(insert));
    sqlite3_reset(insert);
}

gt_names *gt_database_strings(gt_database *database)
{
    return &database->strings;
}

static bool is_empty_or_begins_with(const char *path, const char *signature)
{
    char start[4] = "";
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    bool is = fread(start, 1, sizeof start - 1, file) ? strcmp(start, signature) == 0 : feof(file);
    fclose(file);
    return is;
}

/* A reader would apply those of an earlier database of this name to ours, and so corrupt it. SQLite
 * keeps them beside the target of a link. */
static void remove_journals(const char *path)
{
    static const struct {
        const char *ending, *signature;
    } kinds[] = {{"-journal", "\xd9\xd5\x05"}, {"-wal", "\x37\x7f\x06"}};
    for (size_t i = 0; i < GT_COUNT(kinds); i++) {
        char *journal = gt_format("%s%s", path, kinds[i].ending);
        if (is_empty_or_begins_with(journal, kinds[i].signature) && remove(journal) != 0)
            gt_die("cannot remove %s, which an earlier database left: %s", journal,
                   strerror(errno));
        free(journal);
    }
}

void gt_database_finish(gt_database *database)
{
    for (uint32_t id = 0; id < gt_names_count(&database->strings); id++)
        gt_insert(database, GT_SQL_STRINGS, gt_number(id),
                  {.is_known = true, .text = gt_names_text(&database->strings, id)});
    execute(database, "COMMIT");
    for (gt_sql_table table = 0; table < GT_SQL_TABLES; table++)
        sqlite3_finalize(database->inserts[table]);
    check(database, sqlite3_close(database->connection));
    if (database->file.target)
        remove_journals(database->file.target);
    gt_outfile_finish(&database->file);
    gt_names_free(&database->strings);
    free(database);
}
