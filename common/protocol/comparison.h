/*
 * MSG_COMPARED: how two versions of a file differ.
 *
 *   for the old version, then for the new:
 *     u8 encoding, u8 endings
 *     bytes  its text, if that had to be decoded
 *     bytes  a bit for each byte of its text, set in the words that changed
 *   u8 remark
 *   to the end, runs: u8 run_kind, u32 old length, u32 new length
 *
 * The runs cut both texts into whole lines, in order. They hold lengths and no
 * text, so the monitor shows its own copy, and can check what they call the
 * same. A hunk is the runs between two that are skipped.
 */
#ifndef COMMON_PROTOCOL_COMPARISON_H
#define COMMON_PROTOCOL_COMPARISON_H

/* So many differences are told apart. All that follows is one more. */
#define LIMIT_DIFFERENCES 50000

/* The kinds of line ending in a text, as bits. */
enum endings {
	ENDINGS_NONE,
	ENDINGS_LF,
	ENDINGS_CRLF,
	ENDINGS_MIXED,
	ENDINGS_COUNT
};

enum remark {
	/* The texts are UTF-8 with no BOM. */
	REMARK_NONE,
	REMARK_ONLY_ENDINGS,
	REMARK_ONLY_BLANKS,

	/* The texts are the files' own bytes. */
	REMARK_BINARY,
	REMARK_ILLEGIBLE, /* binary, and nothing like text */
	REMARK_DISGUISED, /* ASCII behind a UTF-16 byte order mark */
	REMARK_COUNT
};

enum run_kind {
	RUN_SKIPPED, /* the same in both, and far from any change */
	RUN_CONTEXT, /* the same in both */
	RUN_CHANGED,
	RUN_KIND_COUNT
};

#endif
