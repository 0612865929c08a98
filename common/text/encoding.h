/*
 * Text as people save it. Decoding a file and encoding the result again gives
 * back the same bytes.
 */
#ifndef COMMON_TEXT_ENCODING_H
#define COMMON_TEXT_ENCODING_H

#include "common/text/utf8.h"

enum encoding {
	ENC_UTF8,    /* a BOM is part of the text */
	ENC_UTF16LE, /* with a BOM, which is not */
	ENC_UTF16BE,
	ENC_WINDOWS_1252, /* and so Latin-1: text that is not UTF-8 */
	ENC_BINARY,
	ENC_COUNT
};

static inline const char *
encoding_name(enum encoding encoding)
{
	static const char *const names[ENC_COUNT] = { "utf-8", "utf-16le",
		"utf-16be", "windows-1252", "binary" };

	return names[encoding];
}

/* Judge a whole file. */
enum encoding encoding_detect(struct span file);

/*
 * Why a file is binary, or why it may not be the Windows-1252 that it is read
 * as: a constant phrase such as "it holds NUL bytes". Otherwise NULL.
 */
const char *encoding_note(struct span file);

/* The same for a file that comes in pieces, cut anywhere. Start from zeros. */
struct detector {
	uint64_t size;
	uint8_t head[32];
	bool nul;
	bool control; /* a control character that text does not use */

	/* Read as UTF-8. */
	uint8_t owed; /* continuation bytes, the next within low..high */
	uint8_t low;
	uint8_t high;
	uint64_t sequences;
	uint64_t strays;

	/* Read as single bytes. */
	bool after_upper;
	uint64_t upper; /* bytes from 0x80 */
	uint64_t upper_pairs;

	/* Read as UTF-16. */
	uint8_t half;
	bool in_pair;
	bool unpaired;
};

void detector_add(struct detector *detector, struct span piece);

/* The verdict if the file ends here. */
enum encoding detector_encoding(const struct detector *detector);
const char *detector_note(const struct detector *detector);

/*
 * The UTF-8 text of a file, or of whole lines from it. Returns `raw` itself
 * for UTF-8 and binary, and otherwise the contents of `scratch`.
 */
struct span text_decode(
    struct buf *scratch, struct span raw, enum encoding encoding);

/*
 * Append UTF-8 `text` as a whole file in `encoding`. On failure, `error` names
 * the character and line that it cannot hold.
 */
must_check bool text_encode(struct buf *out, struct span text,
    enum encoding encoding, struct error *error);

#endif
