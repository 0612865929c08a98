#include "common/protocol/draft.h"

#include <sodium.h>

#include "common/policy/path.h"
#include "common/protocol/write_order.h"

void
draft_entry_put(struct buf *out, const struct draft_entry *entry)
{
	buf_put_string(out, entry->path);
	buf_put_u8(out, (uint8_t)entry->examined);
	state_put(out, &entry->before);
	state_put(out, &entry->after);
	buf_put_u64(out, entry->old_size);
	buf_put_u64(out, entry->new_size);
	buf_put_u64(out, entry->stamp);
	buf_put_u8(out, entry->in_upper);
	buf_put_u8(out, entry->covers);
	buf_put_u8(out, entry->entered);
	buf_put_u64(out, entry->changes);
	buf_put_u64(out, entry->deletions);
	buf_put_u8(out, entry->score);
	buf_put_string(out, entry->flags);
	buf_put_u8(out, entry->blank);
	buf_put_u64(out, entry->lines_added);
	buf_put_u64(out, entry->lines_removed);
	for (size_t i = 0; i < SKETCH_SIZE; i++)
		buf_put_u32(out, entry->sketch.least[i]);
	buf_put_string(out, entry->old_target);
	buf_put_string(out, entry->new_target);
	for (size_t i = 0; i < nitems(entry->reaches); i++)
		buf_put_string(out, entry->reaches[i]);
}

/* The target that is shown has to be the one that would be written. */
static bool
side_is_sound(const struct file_state *state, uint64_t size, const char *target)
{
	const struct digest hash = digest_of(span_of(target));

	if (state->type == FT_SYMLINK)
		return size == strlen(target) && size > 0 &&
		    digest_equal(&hash, &state->hash);
	return target[0] == '\0' && size <= LIMIT_DRAFT_FILE &&
	    (state->type != FT_ABSENT || state->mode == 0);
}

bool
draft_entry_get(struct cursor *in, struct draft_entry *entry)
{
	entry->path = cursor_string(in, LIMIT_PATH);
	entry->examined = cursor_enum(in, EXAMINED_COUNT);
	entry->before = state_get(in);
	entry->after = state_get(in);
	entry->old_size = cursor_u64(in);
	entry->new_size = cursor_u64(in);
	entry->stamp = cursor_u64(in);
	entry->in_upper = cursor_bool(in);
	entry->covers = cursor_bool(in);
	entry->entered = cursor_bool(in);
	entry->changes = cursor_u64(in);
	entry->deletions = cursor_u64(in);
	entry->score = cursor_enum(in, SCORE_MAX + 1);
	entry->flags = cursor_string(in, LIMIT_NOTE);
	entry->blank = cursor_bool(in);
	entry->lines_added = cursor_u64(in);
	entry->lines_removed = cursor_u64(in);
	for (size_t i = 0; i < SKETCH_SIZE; i++)
		entry->sketch.least[i] = cursor_u32(in);
	entry->old_target = cursor_string(in, LIMIT_PATH);
	entry->new_target = cursor_string(in, LIMIT_PATH);
	for (size_t i = 0; i < nitems(entry->reaches); i++) {
		entry->reaches[i] = cursor_string(in, LIMIT_PATH);
		in->bad |= entry->reaches[i][0] != '\0' &&
		    !path_is_clean(entry->reaches[i]);
	}
	if (in->bad || !path_is_clean(entry->path) ||
	    strcmp(entry->path, ".") == 0 ||
	    entry->deletions > entry->changes ||
	    (entry->entered && entry->before.type != FT_DIRECTORY &&
		entry->after.type != FT_DIRECTORY))
		return false;
	return entry->examined != EXAMINED_WHOLLY ||
	    (side_is_sound(
		 &entry->before, entry->old_size, entry->old_target) &&
		side_is_sound(
		    &entry->after, entry->new_size, entry->new_target));
}

void
naming_add(struct strmap *named, const char *path)
{
	strmap_put(named, span_of(path), NAMING_ITSELF);
	for (const char *end = path; (end = strchr(end, '/')) != NULL; end++) {
		const struct span parent = SPAN(path, (size_t)(end - path));

		if (!strmap_get(named, parent, NULL))
			strmap_put(named, parent, NAMING_ON_THE_WAY);
	}
}

/* The key is public: whoever forges a collision only gains a conflict. */
static uint64_t
stamp_of(struct span bytes)
{
	static const uint8_t key[crypto_shorthash_siphash24_KEYBYTES];
	uint8_t hash[crypto_shorthash_siphash24_BYTES];
	struct cursor in = cursor_over(SPAN(hash, sizeof(hash)));

	crypto_shorthash_siphash24(hash, bytes.data, bytes.len, key);
	return cursor_u64(&in) | 1;
}

uint64_t
stamp_of_path(const char *path)
{
	return stamp_of(span_of(path));
}

uint64_t
stamp_of_state(const struct file_state *state)
{
	const uint32_t inherited = state->type == FT_DIRECTORY ? S_ISGID : 0;
	autobuf struct buf marks = { 0 };

	buf_put_u8(&marks, (uint8_t)state->type);
	buf_put_u32(&marks, state->mode & ~inherited);
	if (state_has_content(state))
		buf_add_span(&marks, digest_span(&state->hash));
	return stamp_of(buf_span(&marks));
}

/* The inode is left out, since some file systems renumber at each mount. */
uint64_t
stamp_of_stat(const struct stat *st)
{
	autobuf struct buf marks = { 0 };

	if (st->st_mode == 0)
		return stamp_of_state(&(struct file_state){ FT_ABSENT });
	if (!S_ISREG(st->st_mode) && !S_ISLNK(st->st_mode))
		return stamp_of_state(&(struct file_state){
		    S_ISDIR(st->st_mode) ? FT_DIRECTORY : FT_OTHER,
		    st->st_mode & ALLPERMS });
	buf_put_u32(&marks, st->st_mode);
	buf_put_u64(&marks, (uint64_t)st->st_size);
	buf_put_u64(&marks, (uint64_t)st->st_mtim.tv_sec);
	buf_put_u32(&marks, (uint32_t)st->st_mtim.tv_nsec);
	buf_put_u64(&marks, (uint64_t)st->st_ctim.tv_sec);
	buf_put_u32(&marks, (uint32_t)st->st_ctim.tv_nsec);
	return stamp_of(buf_span(&marks));
}
