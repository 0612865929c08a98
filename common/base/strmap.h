/*
 * Collections of strings. All zeros is an empty one.
 *
 * A strmap's keys are often an adversary's, so it hashes them with SipHash
 * under a key of the process's own. The C library's hsearch(3) has no keyed
 * hash, does not grow and cannot remove.
 */
#ifndef COMMON_BASE_STRMAP_H
#define COMMON_BASE_STRMAP_H

#include "common/base/buf.h"

/* Owns copies of its strings. ->items ends with NULL once there are any. */
struct strlist {
	char **items;
	size_t count;
	size_t capacity;
};

void strlist_add(struct strlist *list, const char *s);
void strlist_add_all(struct strlist *list, const struct strlist *more);
void strlist_remove(struct strlist *list, const char *s);
void strlist_printf(struct strlist *list, const char *fmt, ...)
    printf_like(2, 3);

/* Append, in order, each string of `from` that `to` lacks. */
void strlist_add_missing(struct strlist *to, const struct strlist *from);
bool strlist_has(const struct strlist *list, const char *s);
void strlist_sort(struct strlist *list);

/*
 * An item of a sorted list that begins with `start`, or NULL. With its NUL,
 * `start` matches a whole item only.
 */
const char *strlist_find_start(const struct strlist *sorted, struct span start);
void strlist_free(struct strlist *list);

/* The keyed hash that a strmap uses. */
uint64_t span_hash(struct span key);

/* Maps bytes, which it copies, to a number. */
struct strmap {
	struct strmap_slot *slots;
	size_t count;
	size_t capacity;
};

/* Add or replace. Returns true if the key is new. */
bool strmap_put(struct strmap *map, struct span key, uint64_t value);

/* Look `key` up. `value` may be NULL. */
bool strmap_get(const struct strmap *map, struct span key, uint64_t *value);
void strmap_remove(struct strmap *map, struct span key);
void strmap_free(struct strmap *map);

#endif
