#include "jbx-sandbox/guard/words.h"

#include <sys/param.h>

#define FOLDED_MAX 256
#define LISTED_MAX 31 /* the longest word of any list */

static bool
next_word(const char **list, struct span *word)
{
	const char *end = *list;

	while (*end != ' ' && *end != '\0')
		end++;
	*word = SPAN(*list, (size_t)(end - *list));
	*list = end + (*end == ' ');
	return word->len > 0;
}

bool
mentions(struct span text, const char *list)
{
	struct span word;

	while (next_word(&list, &word))
		if (memmem(text.data, text.len, word.data, word.len) != NULL)
			return true;
	return false;
}

bool
mentions_in_any_case(struct span text, const char *list)
{
	uint8_t folded[FOLDED_MAX];
	const size_t len = MIN(text.len, sizeof(folded));

	for (size_t i = 0; i < len; i++)
		folded[i] = ascii_fold(text.data[i]);
	return mentions(SPAN(folded, len), list);
}

size_t
longest_at(struct span text, size_t offset, const char *list)
{
	struct span word;
	size_t longest = 0;

	while (next_word(&list, &word))
		if (ascii_at(text, offset, word, true))
			longest = MAX(longest, word.len);
	return longest;
}

bool
has_any(struct span text, const char *set)
{
	for (; *set != '\0'; set++)
		if (memchr(text.data, *set, text.len) != NULL)
			return true;
	return false;
}

size_t
count_class(struct span text, bool (*class)(uint8_t))
{
	size_t count = 0;

	for (size_t i = 0; i < text.len; i++)
		count += class(text.data[i]);
	return count;
}

struct span
alnum_run(struct span text, size_t offset, const char *extra)
{
	size_t end = offset;

	while (end < text.len &&
	    (ascii_alnum(text.data[end]) || in_set(text.data[end], extra)))
		end++;
	return SPAN(text.data + offset, end - offset);
}

struct span
tail_after(struct span text, const char *stops)
{
	size_t start = text.len;

	while (start > 0 && text.data[start - 1] >= ' ' &&
	    strchr(stops, text.data[start - 1]) == NULL)
		start--;
	return SPAN(text.data + start, text.len - start);
}

bool
is_one_of(struct span word, const char *list)
{
	char folded[LISTED_MAX + 1];

	if (word.len == 0 || word.len > LISTED_MAX)
		return false;
	for (size_t i = 0; i < word.len; i++)
		if ((folded[i] = (char)ascii_fold(word.data[i])) == '\0' ||
		    folded[i] == ' ')
			return false;
	folded[word.len] = '\0';
	for (const char *at = list; (at = strstr(at, folded)) != NULL; at++)
		if ((at == list || at[-1] == ' ') &&
		    (at[word.len] == ' ' || at[word.len] == '\0'))
			return true;
	return false;
}

bool
ends_with_one_of(struct span text, const char *list)
{
	struct span word;

	while (next_word(&list, &word))
		if (word.len <= text.len &&
		    last_byte(word) == ascii_fold(last_byte(text)) &&
		    ascii_at(text, text.len - word.len, word, true))
			return true;
	return false;
}

struct span
take_name_part(struct span *name)
{
	size_t len = 1;
	struct span part;

	while (name->len > 0 && !ascii_letter(name->data[0]))
		*name = after(*name, 1);
	if (name->len == 0)
		return *name;

	/* The last capital of "APIKey" starts the next word. */
	while (len < name->len && ascii_upper(name->data[len - 1]) &&
	    ascii_upper(name->data[len]) &&
	    !ascii_lower(byte_at(*name, len + 1)))
		len++;
	if (len == 1)
		while (ascii_lower(byte_at(*name, len)))
			len++;
	part = SPAN(name->data, len);
	*name = after(*name, len);
	return part;
}

bool
has_name_part(struct span name, const char *list)
{
	while (name.len > 0)
		if (is_one_of(take_name_part(&name), list))
			return true;
	return false;
}

struct span
last_line(struct span text)
{
	size_t start = text.len;

	while (start > 0 && text.data[start - 1] != '\n' &&
	    text.data[start - 1] != '\r')
		start--;
	return after(text, start);
}
