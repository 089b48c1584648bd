/* "Did you mean": the one name, of those that were possible, that a mistyped word is closest to. */
#ifndef GT_UTIL_SUGGEST_H
#define GT_UTIL_SUGGEST_H

enum { GT_LONGEST_SUGGESTED = 200 };

/* Returned by value, to be used within one expression. */
typedef struct {
    char text[GT_LONGEST_SUGGESTED + 32];
} gt_suggestion;

/* " (did you mean 'NAME'?)", to follow the word in a message, or "" if none of the NULL-terminated
 * `names` is close. Close is a few slips away, or else a name that holds the word. Of equals, the
 * first wins. */
gt_suggestion gt_did_you_mean(const char *typed, const char *const *names);

#endif
