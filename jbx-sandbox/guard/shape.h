/* Telling by its characters whether a value could be a real secret. */
#ifndef JBX_SANDBOX_GUARD_SHAPE_H
#define JBX_SANDBOX_GUARD_SHAPE_H

#include "common/base/buf.h"

/* The weaker the evidence around a value, the more is demanded of it. */
enum demand {
	DEMAND_ANY,    /* whatever is no placeholder */
	DEMAND_PLAIN,  /* a word with digits, or a passphrase, or better */
	DEMAND_STRONG, /* a word with digits and a sign, or better */
	DEMAND_RANDOM, /* 12 or more random characters */
	DEMAND_LONG    /* 20 or more, as in base64 or hexadecimal */
};

bool meets_demand(struct span value, enum demand demand);

/* Does it say that it is an example, repeat itself or count up? */
bool is_placeholder(struct span value);

/* Does it hold a credential that a vendor prints in its documentation? */
bool is_published(struct span text);

/* Is it a variable, a format or an expression, to be filled in later? */
bool is_template(struct span value);

/* Is it mostly words, like an identifier, a path or a phrase? */
bool is_wordy(struct span text);

/* Is it neither words nor a placeholder? */
bool is_random(struct span value);

/* For a place that can hold nothing else: is it filled in, and in earnest? */
bool is_password(struct span password);

/* Has it both small letters and capitals? */
bool is_mixed(struct span value);
size_t count_distinct(struct span text);

/* Append what `text` is the base64 of, and return true if that is text too. */
bool decode_text(struct buf *out, struct span text);

#endif
