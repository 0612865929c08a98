/* Attributes, allocation that cannot fail, and small system helpers. */
#ifndef COMMON_BASE_UTIL_H
#define COMMON_BASE_UTIL_H

#include <sys/time.h>
#include <sys/types.h>

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define nitems(array) (sizeof(array) / sizeof((array)[0]))
#define KIB(n) ((size_t)(n) << 10)
#define MIB(n) ((size_t)(n) << 20)

#define must_check __attribute__((warn_unused_result))
#define maybe_unused __attribute__((unused))
#define printf_like(fmt, args) __attribute__((format(printf, fmt, args)))

/* Release a variable when it goes out of scope. */
#define autofree __attribute__((cleanup(cleanup_free)))
#define autoclose __attribute__((cleanup(cleanup_close)))
void cleanup_free(void *pointer_to_pointer);
void cleanup_close(const int *fd);

/* The exit statuses every program shares, beside EXIT_SUCCESS and _FAILURE. */
#define EXIT_USAGE 2

/* These exit when memory runs out. The caller frees what they return. */
must_check void *xmalloc(size_t size);
must_check void *xcalloc(size_t count, size_t size);
must_check void *xreallocarray(void *old, size_t count, size_t size);
must_check char *xstrdup(const char *s);
must_check char *xstrndup(const char *s, size_t max);
must_check char *xasprintf(const char *fmt, ...) printf_like(1, 2);

/* Return `array`, moved if need be, with room for one item after `count`. */
must_check void *xgrow(
    void *array, size_t count, size_t *capacity, size_t item_size);

/* Return `object`, or exit if a library could not allocate it. */
void *xcheck(void *object) __attribute__((returns_nonnull));

/*
 * Have malloc() keep and reuse large blocks. Fresh pages from the kernel
 * cost more than all the copying that is done in them.
 */
void reuse_large_blocks(void);

/* Is it neither NULL nor empty? */
static inline bool
is_given(const char *s)
{
	return s != NULL && s[0] != '\0';
}

/* Why something failed, as one line for a person: the cause and the way out. */
struct error {
	char text[1024];
};

/* Fill in `error` and return false. */
bool fail(struct error *error, const char *fmt, ...) printf_like(2, 3);

/* Write everything to a blocking descriptor. Sets errno on failure. */
must_check bool write_all(int fd, const void *data, size_t len);

/*
 * One write(2) that fails with EAGAIN instead of blocking. Other processes may
 * share the open file, so its flags are left as they were.
 */
must_check ssize_t write_nonblocking(int fd, const void *data, size_t len);

/* Read `len` bytes, or fewer at end of file. Returns -1 on error. */
must_check ssize_t read_full(int fd, void *data, size_t len);

/* Milliseconds on a clock that never steps and counts time asleep. */
uint64_t now_ms(void);

/* For libevent's timers. */
struct timeval interval_ms(uint64_t ms);

#endif
