#include "jbx-sandbox/guard/prefilter.h"

#include <stdlib.h>

#if defined(__x86_64__) || defined(__i386__)
#include <immintrin.h>
#define HAVE_AVX2_SCAN
#endif

#include "jbx-sandbox/guard/ascii.h"

struct scan {
	const struct prefilter *filter;
	struct span text;
	prefilter_fn *found;
	void *arg;
};

/* The other byte that `literal` allows at `i`, or the same one. */
static uint8_t
other_case(const struct literal *literal, size_t i)
{
	const uint8_t c = literal->text.data[i];

	return literal->any_case && ascii_letter(c) ? c ^ 0x20 : c;
}

/* A bucket with only `literal` in it. Past its end, anything goes. */
static struct bucket
bucket_of(const struct literal *literal)
{
	struct bucket bucket = { 0 };

	for (size_t i = 0; i < PREFILTER_WINDOW; i++) {
		if (i >= literal->text.len) {
			bucket.low[i] = bucket.high[i] = UINT16_MAX;
			continue;
		}
		bucket.low[i] = (uint16_t)(1U << (literal->text.data[i] & 15));
		bucket.high[i] = (uint16_t)(1U << (literal->text.data[i] >> 4) |
		    1U << (other_case(literal, i) >> 4));
	}
	return bucket;
}

static unsigned int
count_bits(unsigned int bits)
{
	bits -= bits >> 1 & 0x5555;
	bits = (bits & 0x3333) + (bits >> 2 & 0x3333);
	bits = (bits + (bits >> 4)) & 0x0f0f;
	return (bits + (bits >> 8)) & 31;
}

/* Roughly how often source code would match two buckets if they were merged. */
static uint64_t
false_positives(const struct bucket *a, const struct bucket *b)
{
	/* The rows of ASCII with the space and the lower-case letters. */
	const unsigned int busy_rows = 1 << 2 | 1 << 6 | 1 << 7;
	uint64_t product = 1;

	for (size_t i = 0; i < PREFILTER_WINDOW; i++) {
		const unsigned int high = a->high[i] | b->high[i];

		product *= count_bits(a->low[i] | b->low[i]) *
		    (count_bits(high) + count_bits(high & busy_rows));
	}
	return product;
}

/* The bucket whose false positives grow least if `alone` is merged into it. */
static unsigned int
choose_bucket(const struct prefilter *filter, const struct bucket *alone)
{
	uint64_t least = UINT64_MAX;
	unsigned int best = 0;

	for (unsigned int i = 0; i < PREFILTER_BUCKETS; i++) {
		const struct bucket *bucket = &filter->buckets[i];
		const uint64_t more = false_positives(bucket, alone) -
		    false_positives(bucket, bucket);

		if (more < least) {
			least = more;
			best = i;
		}
	}
	return best;
}

static void
allow(struct prefilter *filter, unsigned int bucket, size_t i, uint8_t c)
{
	const uint8_t bit = (uint8_t)(1U << bucket % 8);

	filter->allowed[i][c] |= 1U << bucket;
	filter->low[i][bucket / 8][c & 15] |= bit;
	filter->high[i][bucket / 8][c >> 4] |= bit;
}

/* Of the first PREFILTER_SHORTEST bytes, in either case. */
static inline uint32_t
hash_at(const uint8_t *p)
{
	const uint32_t bytes = (uint32_t)(p[0] | p[1] << 8 | p[2] << 16);

	return (bytes | 0x202020) * 0x9e3779b1U >> (32 - PREFILTER_HASH_BITS);
}

void
prefilter_add(
    struct prefilter *filter, struct span text, bool any_case, uint16_t id)
{
	struct literal literal = { text, any_case, .id = id };
	const struct bucket alone = bucket_of(&literal);
	const unsigned int index = choose_bucket(filter, &alone);
	struct bucket *bucket = &filter->buckets[index];

	if (filter->count == PREFILTER_LITERALS ||
	    text.len < PREFILTER_SHORTEST)
		abort();
	literal.next = filter->first[hash_at(text.data)];
	filter->literals[filter->count++] = literal;
	filter->first[hash_at(text.data)] = (uint8_t)filter->count;

	for (size_t i = 0; i < PREFILTER_WINDOW; i++) {
		bucket->low[i] |= alone.low[i];
		bucket->high[i] |= alone.high[i];
		if (i < text.len) {
			allow(filter, index, i, text.data[i]);
			allow(filter, index, i, other_case(&literal, i));
			continue;
		}
		for (unsigned int c = 0; c <= UINT8_MAX; c++)
			allow(filter, index, i, (uint8_t)c);
	}
}

static inline uint32_t
buckets_at(const struct prefilter *filter, const uint8_t *p)
{
	return filter->allowed[0][p[0]] & filter->allowed[1][p[1]] &
	    filter->allowed[2][p[2]] & filter->allowed[3][p[3]];
}

/* Report the literals that really are at `offset`. */
static inline bool
report(const struct scan *scan, size_t offset)
{
	const struct prefilter *filter = scan->filter;
	uint8_t next = filter->first[hash_at(scan->text.data + offset)];

	while (next != 0) {
		const struct literal *l = &filter->literals[next - 1];

		if (ascii_at(scan->text, offset, l->text, l->any_case) &&
		    scan->found(scan->arg, l->id, offset))
			return true;
		next = l->next;
	}
	return false;
}

static bool
scan_bytes(const struct scan *scan, size_t offset)
{
	const struct span text = scan->text;

	for (; offset + PREFILTER_WINDOW <= text.len; offset++)
		if (buckets_at(scan->filter, text.data + offset) != 0 &&
		    report(scan, offset))
			return true;
	return offset + PREFILTER_SHORTEST <= text.len && report(scan, offset);
}

#ifdef HAVE_AVX2_SCAN
#define avx2 __attribute__((target("avx2")))

avx2 static inline __m256i
look_up(const uint8_t table[16], __m256i halves)
{
	return _mm256_shuffle_epi8(
	    _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)),
	    halves);
}

/* A bit for each of the 32 positions from `p` where a literal may start. */
avx2 static inline uint32_t
candidates(const struct prefilter *filter, const uint8_t *p)
{
	const __m256i half = _mm256_set1_epi8(15);
	__m256i all[PREFILTER_GROUPS], any = _mm256_setzero_si256();

#pragma GCC unroll 4
	for (size_t group = 0; group < PREFILTER_GROUPS; group++)
		all[group] = _mm256_set1_epi8(-1);

		/* Unrolled, this loop would need more registers than there are.
		 */
#pragma GCC unroll 1
	for (size_t i = 0; i < PREFILTER_WINDOW; i++) {
		const __m256i bytes = _mm256_loadu_si256((const void *)(p + i));
		const __m256i low = bytes & half;
		const __m256i high = _mm256_srli_epi16(bytes, 4) & half;

#pragma GCC unroll 4
		for (size_t group = 0; group < PREFILTER_GROUPS; group++)
			all[group] &= look_up(filter->low[i][group], low) &
			    look_up(filter->high[i][group], high);
	}
#pragma GCC unroll 4
	for (size_t group = 0; group < PREFILTER_GROUPS; group++)
		any |= all[group];
	return ~(uint32_t)_mm256_movemask_epi8(
	    _mm256_cmpeq_epi8(any, _mm256_setzero_si256()));
}

avx2 static bool
scan_vectors(const struct scan *scan)
{
	const struct prefilter *filter = scan->filter;
	const struct span text = scan->text;
	size_t base = 0;

	for (; base + 32 + PREFILTER_WINDOW <= text.len; base += 32) {
		uint32_t bits = candidates(filter, text.data + base);

		for (; bits != 0; bits &= bits - 1)
			if (report(scan, base + (size_t)__builtin_ctz(bits)))
				return true;
	}
	return scan_bytes(scan, base);
}
#endif

bool
prefilter_scan_portable(const struct prefilter *filter, struct span text,
    prefilter_fn *found, void *arg)
{
	return scan_bytes(&(struct scan){ filter, text, found, arg }, 0);
}

bool
prefilter_scan(const struct prefilter *filter, struct span text,
    prefilter_fn *found, void *arg)
{
#ifdef HAVE_AVX2_SCAN
	if (__builtin_cpu_supports("avx2"))
		return scan_vectors(&(struct scan){ filter, text, found, arg });
#endif
	return prefilter_scan_portable(filter, text, found, arg);
}
