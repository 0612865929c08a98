#include "common/base/jsonw.h"

#include <pthread.h>
#include <string.h>
#include <utf8proc.h>

#if defined(__x86_64__) || defined(__i386__)
#include <immintrin.h>
#define HAVE_VECTORS
#endif

/* Room is made for this much text at a time, at its worst: \u00XX a byte. */
#define BLOCK KIB(4)
#define WORST_GROWTH 6
#define LONGEST_CHARACTER 4

/* Less text than this is not worth the vectors' table. */
#define SHORT 128

#define REPLACEMENT "\xef\xbf\xbd"

/*
 * Write what comes easily from the start of `from`, advance `*to`, and count
 * the bytes taken. May scribble on twice `len` bytes at `*to`.
 */
typedef size_t run_fn(uint8_t **to, const uint8_t *from, size_t len);

static bool
is_plain(uint8_t byte)
{
	return byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\';
}

/* Takes the bytes that stand for themselves. */
static inline size_t
run_portable(uint8_t **to, const uint8_t *from, size_t len)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	uint8_t *const out = *to;
	uint64_t word;
	size_t i = 0;

	for (; len - i >= sizeof(word); i += sizeof(word)) {
		memcpy(&word, from + i, sizeof(word));
		/* A subtraction that borrows sets the top bit of its byte. */
		if ((word | (word - ones * ' ') | ((word ^ ones * '"') - ones) |
			((word ^ ones * '\\') - ones)) &
		    ones * 0x80)
			break;
		memcpy(out + i, &word, sizeof(word));
	}
	for (; i < len && is_plain(from[i]); i++)
		out[i] = from[i];
	*to += i;
	return i;
}

#ifdef HAVE_VECTORS
#define vectors __attribute__((target("ssse3,popcnt")))

/*
 * For each choice among eight bytes, the shuffle that puts a backslash before
 * the chosen ones. It finds the backslash at index 8.
 */
static uint8_t spreads[256][16];

static void
make_spreads(void)
{
	for (size_t chosen = 0; chosen < nitems(spreads); chosen++) {
		uint8_t *next = spreads[chosen];

		for (uint8_t i = 0; i < 8; i++) {
			if (chosen >> i & 1)
				*next++ = 8;
			*next++ = i;
		}
	}
}

vectors static inline void
put_spread(uint8_t *to, __m128i eight, unsigned int chosen)
{
	_mm_storeu_si128((void *)to,
	    _mm_shuffle_epi8(eight, _mm_loadu_si128((void *)spreads[chosen])));
}

/*
 * Takes ASCII but for the controls that have no letter. Source code needs an
 * escape every dozen bytes, at no pattern, so this does not branch on them.
 */
vectors static inline size_t
run_vectors(uint8_t **to, const uint8_t *from, size_t len)
{
	const __m128i backslashes = _mm_set1_epi8('\\');
	const __m128i letter_of = _mm_setr_epi8(
	    0, 0, 0, 0, 0, 0, 0, 0, 'b', 't', 'n', 0, 'f', 'r', 0, 0);
	uint8_t *out = *to;
	size_t i = 0;

	for (; len - i >= sizeof(__m128i); i += sizeof(__m128i)) {
		const __m128i bytes = _mm_loadu_si128((const void *)(from + i));

		/* From 16 up this sets the top bit, which looks up zero. */
		const __m128i letters = _mm_shuffle_epi8(
		    letter_of, _mm_adds_epu8(bytes, _mm_set1_epi8(0x70)));
		const __m128i kept =
		    _mm_cmpeq_epi8(letters, _mm_setzero_si128());
		const __m128i text = (bytes & kept) | letters;
		const unsigned int escaped = (unsigned int)_mm_movemask_epi8(
		    ~kept | _mm_cmpeq_epi8(bytes, backslashes) |
		    _mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')));

		/* The comparison is signed, so it catches all but ASCII too. */
		const unsigned int hard = (unsigned int)_mm_movemask_epi8(
		    _mm_cmplt_epi8(text, _mm_set1_epi8(' ')));

		put_spread(
		    out, _mm_unpacklo_epi64(text, backslashes), escaped & 0xff);
		put_spread(out + 8 + __builtin_popcount(escaped & 0xff),
		    _mm_unpackhi_epi64(text, backslashes), escaped >> 8);
		if (hard != 0) {
			const int n = __builtin_ctz(hard);

			*to = out + n +
			    __builtin_popcount(escaped & ((1U << n) - 1));
			return i + (size_t)n;
		}
		out += 16 + __builtin_popcount(escaped);
	}
	*to = out;
	return i + run_portable(to, from + i, len - i);
}
#endif

static uint8_t *
put_code(uint8_t *to, uint32_t code)
{
	*to++ = '\\';
	*to++ = 'u';
	for (int shift = 12; shift >= 0; shift -= 4)
		*to++ = (uint8_t) "0123456789abcdef"[code >> shift & 0xf];
	return to;
}

static inline uint8_t *
put_ascii(uint8_t *to, uint8_t byte)
{
	static const uint8_t letters[0x80] = { ['"'] = '"',
		['\\'] = '\\',
		['\b'] = 'b',
		['\f'] = 'f',
		['\n'] = 'n',
		['\r'] = 'r',
		['\t'] = 't' };

	if (letters[byte] == 0)
		return put_code(to, byte);
	*to++ = '\\';
	*to++ = letters[byte];
	return to;
}

/* Write the character at `*from`, which is not ASCII, and step over it. */
static uint8_t *
put_wide(uint8_t *to, const uint8_t **from, const uint8_t *end)
{
	const uint8_t *start = *from;
	utf8proc_int32_t c;
	const utf8proc_ssize_t len = utf8proc_iterate(start, end - start, &c);

	if (len < 0) {
		*from += 1;
		return mempcpy(to, REPLACEMENT, sizeof(REPLACEMENT) - 1);
	}
	*from += len;
	if (c < 0xa0 || c == 0x2028 || c == 0x2029)
		return put_code(to, (uint32_t)c);
	while (start < *from)
		*to++ = *start++;
	return to;
}

/* Inlined, so that `run` is as well. */
static inline __attribute__((always_inline)) void
put_string(struct buf *out, struct span text, run_fn *run)
{
	/* Most text grows by less than this, and so is never moved. */
	buf_reserve(out, text.len + text.len / 8);
	buf_add_str(out, "\"");
	for (size_t done = 0; done < text.len;) {
		const size_t len =
		    text.len - done < BLOCK ? text.len - done : BLOCK;
		const uint8_t *from = text.data + done;
		const uint8_t *stop = from + len;
		uint8_t *to =
		    buf_reserve(out, (len + LONGEST_CHARACTER) * WORST_GROWTH);

		while (from < stop) {
			from += run(&to, from, (size_t)(stop - from));
			if (from < stop && *from < 0x80)
				to = put_ascii(to, *from++);
			while (from < stop && *from >= 0x80)
				to = put_wide(to, &from, text.data + text.len);
		}
		out->len = (size_t)(to - out->data);
		done = (size_t)(from - text.data);
	}
	buf_add_str(out, "\"");
}

void
jsonw_string_portable(struct buf *out, struct span text)
{
	put_string(out, text, run_portable);
}

#ifdef HAVE_VECTORS
vectors static void
put_with_vectors(struct buf *out, struct span text)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_spreads);
	put_string(out, text, run_vectors);
}
#endif

void
jsonw_string(struct buf *out, struct span text)
{
#ifdef HAVE_VECTORS
	if (text.len >= SHORT && __builtin_cpu_supports("ssse3") &&
	    __builtin_cpu_supports("popcnt")) {
		put_with_vectors(out, text);
		return;
	}
#endif
	jsonw_string_portable(out, text);
}
