/* What every unit test needs: cmocka, and random numbers from a fixed seed. */
#ifndef REGRESS_UNIT_UNIT_H
#define REGRESS_UNIT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/* cmocka 2 deprecates names that 1.1 needs, and takes a common word. */
#define CMOCKA_DISABLE_DEPRECATION_WARNINGS
#include <cmocka.h>
#undef stop

/* Ours is a function of common/base/util.h; tests have fail_msg(). */
#undef fail
#undef fail_msg
#define fail_msg(...) \
	do { \
		print_error(__VA_ARGS__); \
		print_error("\n"); \
		_fail(__FILE__, __LINE__); \
	} while (0)

#define TEST(name) static void name(void **state __attribute__((unused)))

/*
 * Skip the test where the host lacks something, as a build chroot may. With
 * JBX_NO_SKIP set, as in CI, that is a failure.
 */
static inline void
skip_unless(bool present, const char *what)
{
	const char *forbidden = getenv("JBX_NO_SKIP");

	if (present)
		return;
	if (forbidden != NULL && forbidden[0] != '\0')
		fail_msg("JBX_NO_SKIP is set, and the test needs %s", what);
	print_message("SKIP: the test needs %s\n", what);
	skip();
}

/* cmocka's own skip() would pass under JBX_NO_SKIP, so tests do not get it. */
#undef skip

/* A number below `bound`, from the xorshift generator whose state is `seed`. */
static inline size_t
random_below(uint64_t *seed, size_t bound)
{
	*seed ^= *seed << 13;
	*seed ^= *seed >> 7;
	*seed ^= *seed << 17;
	return (size_t)(*seed % bound);
}

#endif
