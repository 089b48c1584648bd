#include "wrap/writer/stacks/python_map.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Stubs begin at multiples of the first, and are shorter than the second. */
enum { GRANULE = 16, LONGEST_STUB = 256, MOST_STUBS = 1 << 20 };

/* A line has a function's name and its file's. */
enum { LONGEST_LINE = 2 * PATH_MAX, MOST_NAME_BYTES = 64 << 20 };

static char *path_of(int32_t pid)
{
    return gt_format("/tmp/perf-%d.map", pid);
}

/* Anyone can put a file there. */
static FILE *open_own(int32_t pid)
{
    char *path = path_of(pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    free(path);
    struct stat status;
    bool is_own =
        fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid();
    FILE *file = is_own ? fdopen(fd, "r") : NULL;
    if (fd >= 0 && !file)
        close(fd);
    return file;
}

static void add_stub(gt_python_map *map, char *line)
{
    static const char prefix[] = " py::";
    char *rest = NULL;
    uint64_t start = strtoull(line, &rest, 16), size = strtoull(rest, &rest, 16);
    if (strncmp(rest, prefix, strlen(prefix)) != 0 || !size || size > LONGEST_STUB ||
        map->stubs.count > MOST_STUBS || map->names.starts.count > MOST_STUBS ||
        map->names.bytes.count > MOST_NAME_BYTES)
        return;
    rest += strlen(prefix);
    uint32_t name = gt_pool_intern(&map->names, rest, strlen(rest));
    for (uint64_t at = 0; at < size; at += GRANULE)
        *(uint32_t *)gt_map_put(&map->stubs, (start + at) / GRANULE) = name;
}

/* Returns how far it has come. */
static long read_from(gt_python_map *map, int32_t pid, long position)
{
    FILE *file = open_own(pid);
    if (!file)
        return position;
    char line[LONGEST_LINE];
    fseek(file, position, SEEK_SET);
    /* One that is too long comes in pieces, and the last may not be whole yet. */
    while (fgets(line, sizeof line, file) && !feof(file)) {
        line[strcspn(line, "\n")] = '\0';
        add_stub(map, line);
        position = ftell(file);
    }
    fclose(file);
    return position;
}

/* A child goes on using the stubs that it was born with, and does not list them again. */
const char *gt_python_map_find(gt_python_map *map, uint64_t address)
{
    if (!map->stubs.value_size) {
        map->stubs = (gt_map)GT_MAP_OF(uint32_t);
        if (map->forked_from)
            read_from(map, map->forked_from, 0);
    }
    map->read_bytes = read_from(map, map->pid, map->read_bytes);
    const uint32_t *name = gt_map_get(&map->stubs, address / GRANULE);
    return name ? gt_pool_text(&map->names, *name) : NULL;
}

void gt_python_map_free(gt_python_map *map)
{
    gt_map_clear(&map->stubs);
    gt_pool_clear(&map->names);
}

void gt_python_map_remove(int32_t pid)
{
    FILE *file = open_own(pid);
    if (!file)
        return;
    fclose(file);
    char *path = path_of(pid);
    unlink(path);
    free(path);
}
