/* The bodies of SovGuard's requests and answers: bytes in, bytes out. */
#ifndef JBX_RELAYC_SOVGUARD_API_H
#define JBX_RELAYC_SOVGUARD_API_H

#include "common/base/digest.h"
#include "common/base/strmap.h"

#define API_SCAN "/v1/scan/file/content"
#define API_REPORT "/v1/report"
#define API_MAX_BODY KIB(128)

/* What each chunk repeats of the last, so that nothing hides in a cut. */
#define API_OVERLAP KIB(4)

/* The worst that has been said of the chunks so far. All zeros is clean. */
struct api_verdict {
	bool of_write; /* then the action "block" counts, whatever the score */
	uint8_t score;
	struct strlist flags; /* few, short and plain; the caller frees it */
};

/*
 * Append a request of at most `max` bytes for as much as fits of `content`,
 * which is not empty. Returns what is left to send, overlap included.
 */
struct span api_put_scan(struct buf *out, const char *path, bool runs_on_host,
    struct span content, size_t max);

void api_put_report(struct buf *out, const char *path,
    const struct digest *hash, uint8_t score);

/* Add one chunk's answer. Fails, changing nothing, if it is no verdict. */
must_check bool api_add_verdict(struct api_verdict *verdict, struct span body);

#endif
