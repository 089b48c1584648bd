/* Demangles a kernel's name in bounded time and memory, whatever the program has made of it. The
 * writer's main thread only. */
#ifndef GT_WRITER_KERNEL_NAME_H
#define GT_WRITER_KERNEL_NAME_H

/* NULL if it stays as it is. The caller frees it. */
char *gt_kernel_name(const char *symbol);

#endif
