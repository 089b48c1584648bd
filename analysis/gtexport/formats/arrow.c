/* One table in Arrow's IPC file format, with a row for each event. Fields are in the order of
 * Arrow's Schema.fbs, Message.fbs and File.fbs.
 *
 * Words are numbers in a dictionary for each column. The dictionaries come after the rows, which
 * the format allows a file, though not a stream. */
#include "analysis/gtexport/export.h"
#include "analysis/gtexport/fields.h"
#include "analysis/gtexport/formats/flatbuffer.h"

enum { BATCH_ROWS = 1 << 16, BATCH_TEXT = 16 << 20 };

/* Arrow's own numbers. */
enum { VERSION_5 = 4 };
enum { HEADER_SCHEMA = 1, HEADER_DICTIONARY, HEADER_RECORDS };
enum { TYPE_INT = 2, TYPE_UTF8 = 5 };

enum { RANK, KIND, NAME, START, DURATION, FIRST_FIELD, COLUMNS = FIRST_FIELD + GT_FIELDS };

static const gt_field_info leading[FIRST_FIELD] = {{"rank", GT_HOLDS_INT32},
                                                   {"kind", GT_HOLDS_WORD},
                                                   {"name", GT_HOLDS_WORD},
                                                   {"start_ns", GT_HOLDS_INT64},
                                                   {"duration_ns", GT_HOLDS_INT64}};

/* A batch's part of one. Of texts, `values` has where each begins in `text`. */
typedef struct {
    gt_field_info info;
    gt_bytes valid, values, text;
    size_t rows, filled; /* `rows` lags behind the batch while the cells are null */
    gt_names words;
} column;

typedef struct {
    int64_t offset, metadata_size, body_size;
} block;

typedef GT_VECTOR(block) block_list;

typedef struct {
    const gt_export *export;
    gt_outfile file;
    int64_t position;
    gt_bytes metadata;
    column columns[COLUMNS];
    size_t rows, text_size;
    block_list dictionaries, batches;
} writer;

static size_t width_of(const column *of)
{
    return of->info.content == GT_HOLDS_INT64 ? 8 : 4;
}

static void add_offset(column *to)
{
    gt_bytes_add(&to->values, &(int32_t){(int32_t)to->text.count}, sizeof(int32_t));
}

/* Makes the column this long, with nulls. */
static void catch_up(column *to, size_t rows)
{
    if (to->info.content != GT_HOLDS_TEXT)
        gt_bytes_add_zeros(&to->values, (rows - to->rows) * width_of(to));
    else
        for (size_t row = to->rows; row < rows; row++)
            add_offset(to);
    gt_bytes_add_zeros(&to->valid, (rows + 7) / 8 - to->valid.count);
    to->rows = rows;
}

static void set_cell(column *to, size_t row, int64_t number)
{
    if (to->rows < row)
        catch_up(to, row);
    if (row % 8 == 0)
        gt_bytes_add_zeros(&to->valid, 1);
    to->valid.items[row / 8] |= 1U << row % 8;
    gt_bytes_add(&to->values, &number, width_of(to));
    to->rows++;
    to->filled++;
}

static void set_text(column *to, size_t row, const char *text)
{
    set_cell(to, row, (int64_t)to->text.count);
    gt_bytes_add(&to->text, text, strlen(text));
}

/* The dictionary leaves out the empty word, as only a name can be that. */
static void set_word(column *to, size_t row, const char *word)
{
    uint32_t number = gt_names_add_lasting(&to->words, word);
    if (number)
        set_cell(to, row, number - 1);
}

static size_t padded(size_t size)
{
    return (size + 7) / 8 * 8;
}

static void put(writer *to, const void *data, size_t size)
{
    if (size)
        fwrite(data, 1, size, to->file.stream);
    to->position += (int64_t)size;
}

static void put_padded(writer *to, const gt_bytes *bytes)
{
    put(to, bytes->items, bytes->count);
    put(to, &(int64_t){0}, padded(bytes->count) - bytes->count);
}

static void add_integer_type(gt_bytes *flat, size_t link, const column *of)
{
    GT_FLAT_TABLE(flat, link, 8 * (int64_t)width_of(of), of->info.content != GT_HOLDS_UINT32);
}

static void add_field(gt_bytes *flat, size_t link, const column *of, int64_t number)
{
    enum { FIELD_NAME, FIELD_TYPE = 3, FIELD_DICTIONARY, FIELD_CHILDREN };
    bool is_number = of->info.content < GT_HOLDS_WORD, is_word = of->info.content == GT_HOLDS_WORD;
    size_t field = GT_FLAT_TABLE(flat, link, 0, true, is_number ? TYPE_INT : TYPE_UTF8, 0,
                                 is_word ? 0 : GT_FLAT_ABSENT, 0);
    gt_flat_string(flat, gt_flat_field(field, FIELD_NAME), of->info.name);
    if (is_number)
        add_integer_type(flat, gt_flat_field(field, FIELD_TYPE), of);
    else
        gt_flat_table(flat, gt_flat_field(field, FIELD_TYPE), NULL, 0);
    if (is_word) {
        size_t encoding = GT_FLAT_TABLE(flat, gt_flat_field(field, FIELD_DICTIONARY), number, 0);
        add_integer_type(flat, gt_flat_field(encoding, 1), of);
    }
    gt_flat_links(flat, gt_flat_field(field, FIELD_CHILDREN), 0);
}

static void add_schema(writer *to, size_t link)
{
    gt_bytes *flat = &to->metadata;
    size_t schema = GT_FLAT_TABLE(flat, link, GT_FLAT_ABSENT, 0, 0);
    size_t fields = gt_flat_links(flat, gt_flat_field(schema, 1), COLUMNS);
    for (size_t i = 0; i < COLUMNS; i++)
        add_field(flat, fields + 4 * i, &to->columns[i], (int64_t)i);
    const char *const facts[][2] = {{"gtwrap_version", GT_VERSION}, {"source", to->export->source}};
    size_t pairs = gt_flat_links(flat, gt_flat_field(schema, 2), GT_COUNT(facts));
    for (size_t i = 0; i < GT_COUNT(facts); i++) {
        size_t pair = GT_FLAT_TABLE(flat, pairs + 4 * i, 0, 0);
        gt_flat_string(flat, gt_flat_field(pair, 0), facts[i][0]);
        gt_flat_string(flat, gt_flat_field(pair, 1), facts[i][1]);
    }
}

/* Returns the link for its header. */
static size_t begin_message(writer *to, int header, int64_t body_size)
{
    size_t root = gt_flat_begin(&to->metadata);
    return gt_flat_field(GT_FLAT_TABLE(&to->metadata, root, VERSION_5, header, 0, body_size), 2);
}

static void put_message(writer *to)
{
    put(to, (int32_t[]){-1, (int32_t)padded(to->metadata.count)}, 8);
    put_padded(to, &to->metadata);
}

/* Writes and empties the columns: as records, or as the dictionary of that number. */
static block put_batch(writer *to, column *columns, size_t count, size_t rows, int64_t dictionary)
{
    int64_t nodes[COLUMNS][2], places[3 * COLUMNS][2], body_size = 0;
    gt_bytes *buffers[3 * COLUMNS];
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        column *of = &columns[i];
        catch_up(of, rows);
        nodes[i][0] = (int64_t)rows;
        nodes[i][1] = (int64_t)(rows - of->filled);
        of->rows = of->filled = 0;
        buffers[used++] = &of->valid;
        buffers[used++] = &of->values;
        if (of->info.content == GT_HOLDS_TEXT) {
            add_offset(of);
            buffers[used++] = &of->text;
        }
    }
    for (size_t i = 0; i < used; i++) {
        places[i][0] = body_size;
        places[i][1] = (int64_t)buffers[i]->count;
        body_size += (int64_t)padded(buffers[i]->count);
    }
    gt_bytes *flat = &to->metadata;
    size_t link = begin_message(to, dictionary < 0 ? HEADER_RECORDS : HEADER_DICTIONARY, body_size);
    if (dictionary >= 0)
        link = gt_flat_field(GT_FLAT_TABLE(flat, link, dictionary, 0), 1);
    size_t records = GT_FLAT_TABLE(flat, link, (int64_t)rows, 0, 0);
    gt_flat_structs(flat, gt_flat_field(records, 1), nodes, count, sizeof *nodes);
    gt_flat_structs(flat, gt_flat_field(records, 2), places, used, sizeof *places);

    int64_t offset = to->position;
    put_message(to);
    block written = {offset, to->position - offset, body_size};
    for (size_t i = 0; i < used; i++) {
        put_padded(to, buffers[i]);
        buffers[i]->count = 0;
    }
    gt_outfile_check(&to->file);
    return written;
}

static void put_rows(writer *to)
{
    block written = put_batch(to, to->columns, COLUMNS, to->rows, -1);
    gt_push(&to->batches, written);
    to->rows = to->text_size = 0;
}

static void add_row(void *context, const gt_events *events, const gt_event *event)
{
    writer *to = context;
    if (to->rows == BATCH_ROWS || to->text_size > BATCH_TEXT)
        put_rows(to);
    size_t row = to->rows++;
    set_cell(&to->columns[RANK], row, event->rank);
    set_word(&to->columns[KIND], row, gt_event_kind_names[event->kind]);
    set_word(&to->columns[NAME], row, event->name);
    set_cell(&to->columns[START], row, event->start_ns);
    if (!gt_event_is_instant(event))
        set_cell(&to->columns[DURATION], row, event->duration_ns);
    gt_values values;
    gt_describe(events, event, GT_WITH_PLACE, &values);
    for (const gt_value *value = values.items; value < values.items + values.count; value++) {
        column *of = &to->columns[FIRST_FIELD + value->field];
        if (of->info.content == GT_HOLDS_TEXT) {
            char *text = gt_escaped(value->text, GT_IN_BINARY);
            set_text(of, row, text);
            to->text_size += strlen(text);
            free(text);
        } else if (of->info.content == GT_HOLDS_WORD) {
            set_word(of, row, value->text);
        } else {
            set_cell(of, row, value->number);
        }
    }
    gt_values_free(&values);
}

static void free_column(column *of)
{
    free(of->valid.items);
    free(of->values.items);
    free(of->text.items);
    gt_names_free(&of->words);
}

static void put_dictionary(writer *to, int64_t number)
{
    const gt_names *words = &to->columns[number].words;
    if (words->pool.bytes.count > INT32_MAX)
        gt_die("the names take more than the 2 GB that Arrow allows; narrow the export");
    column texts = {.info.content = GT_HOLDS_TEXT};
    for (uint32_t word = 1; word < gt_names_count(words); word++)
        set_text(&texts, word - 1, gt_names_text(words, word));
    block written = put_batch(to, &texts, 1, texts.rows, number);
    gt_push(&to->dictionaries, written);
    free_column(&texts);
}

static void put_footer(writer *to)
{
    gt_bytes *flat = &to->metadata;
    put(to, (int32_t[]){-1, 0}, 8);
    size_t root = gt_flat_begin(flat), footer = GT_FLAT_TABLE(flat, root, VERSION_5, 0, 0, 0);
    add_schema(to, gt_flat_field(footer, 1));
    gt_flat_structs(flat, gt_flat_field(footer, 2), to->dictionaries.items, to->dictionaries.count,
                    sizeof(block));
    gt_flat_structs(flat, gt_flat_field(footer, 3), to->batches.items, to->batches.count,
                    sizeof(block));
    put_padded(to, flat);
    put(to, &(int32_t){(int32_t)padded(flat->count)}, sizeof(int32_t));
    put(to, "ARROW1", 6);
}

void gt_export_arrow(const gt_export *export)
{
    writer to = {.export = export, .file = gt_outfile_open_binary(export->path)};
    for (size_t i = 0; i < COLUMNS; i++) {
        to.columns[i].info = i < FIRST_FIELD ? leading[i] : gt_fields[i - FIRST_FIELD];
        to.columns[i].words = gt_names_create(GT_IN_BINARY);
    }
    put(&to, "ARROW1\0", 8);
    add_schema(&to, begin_message(&to, HEADER_SCHEMA, 0));
    put_message(&to);
    gt_visit_events(export->query, add_row, &to);
    put_rows(&to);
    for (int64_t i = 0; i < COLUMNS; i++)
        if (to.columns[i].info.content == GT_HOLDS_WORD)
            put_dictionary(&to, i);
    put_footer(&to);
    gt_outfile_finish(&to.file);
    for (size_t i = 0; i < COLUMNS; i++)
        free_column(&to.columns[i]);
    free(to.metadata.items);
    free(to.dictionaries.items);
    free(to.batches.items);
}
