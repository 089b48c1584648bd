/* Files and folders. Functions that return false or -1 leave the cause in errno and say nothing. */
#ifndef GT_UTIL_FILE_H
#define GT_UTIL_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All of the bytes or failure; a read past the end fails with EIO. */
bool gt_read_at(int fd, void *data, size_t size, uint64_t offset);
bool gt_write_at(int fd, const void *data, size_t size, uint64_t offset);

/* Onto a new or empty file, and through to the disk. Calls `progress`, if given, now and then. */
bool gt_copy_file(const char *from, const char *to, void (*progress)(void));

/* Creates the folders that lead to the file `path`, and checks that it could be created. */
bool gt_prepare_folder_of(const char *path);

/* $TMPDIR, else /tmp. */
const char *gt_temp_folder(void);

/* How messages name a file there that holds `what`. The caller frees it. */
char *gt_temp_name(const char *what);

/* A nameless file in the temporary folder, gone when closed. */
int gt_temp_file(void);

/* Ends the command, after such a file could not be made, written or read. */
_Noreturn void gt_temp_file_failed(void);

/* The path of a new, empty file there, which gt_remove_on_exit has been given; or NULL. The caller
 * frees it. */
char *gt_named_temp_file(void);

/* A hidden name beside `path`, for a file that will be renamed onto it. The caller frees it. */
char *gt_draft_path(const char *path);

/* Renames the draft, which takes on the mode of the file that it replaces. */
bool gt_replace_file(const char *draft, const char *path);

/* A file, or a folder with all in it. Follows no link, and a signal handler may call it. */
void gt_remove_tree(const char *path);

/* For SIGINT, SIGTERM, SIGHUP, SIGPIPE and SIGXCPU, unless they are ignored. gt_remove_on_exit has
 * its own. */
void gt_on_interrupt(void (*handler)(int signo));

/* Removes `path` if the command exits or is interrupted. One path at a time; NULL forgets it.
 * Call it before the file is made. */
void gt_remove_on_exit(const char *path);

/* The same, but only where gt_remove_on_exit has been called before. For code that also runs in
 * the writer, whose signals are its own affair. */
void gt_note_draft(const char *path);

#endif
