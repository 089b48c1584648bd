/* The objects that the dynamic loader has loaded. Any thread may call. */
#ifndef GT_PRELOAD_OBJECTS_H
#define GT_PRELOAD_OBJECTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* dlsym as it would be without ours (see dlsym.c). */
void *gt_symbol(void *handle, const char *name);

bool gt_in_same_object(const void *a, const void *b);
bool gt_is_ours(const void *address);

/* The file of the object that holds an address. */
const char *gt_object_path(const void *address);

typedef struct {
    uintptr_t start, end;
    void *handle; /* to be closed with gt_close; NULL for the executable, or for no object */
} gt_object;

/* The object whose code holds `address`, with the extent of that code. */
gt_object gt_object_at(uintptr_t address);

/* An open handle of the first library that passes `test`, or NULL. */
void *gt_find_object(bool (*test)(void *handle));

/* Takes NULL too. */
void gt_close(void *handle);

#endif
