#include "jbx-broker/keyring.h"

#include <stdlib.h>

bool
keyring_add(struct keyring *keyring, struct span body)
{
	struct cursor in = cursor_over(body);
	struct key *key;

	if (keyring->count == SECRETS_MAX)
		return false;
	key = &keyring->keys[keyring->count++];
	key->name = xstrdup(cursor_string(&in, SECRET_NAME_MAX));
	key->placeholder = xstrdup(cursor_string(&in, SECRET_VALUE_MAX));
	for (uint8_t count = cursor_u8(&in); count > 0; count--)
		strlist_add(&key->hosts, cursor_string(&in, in.rest.len));
	key->value = xstrndup((const char *)in.rest.data, in.rest.len);
	return !in.bad && strlen(key->value) >= SECRET_VALUE_MIN &&
	    strlen(key->value) == strlen(key->placeholder);
}

uint32_t
keyring_select(const struct keyring *keyring, const char *host, uint16_t port)
{
	uint32_t selected = 0;

	for (size_t i = 0; i < keyring->count; i++)
		if (secret_hosts_match(&keyring->keys[i].hosts, host, port))
			selected |= 1U << i;
	return selected;
}

void
keyring_free(struct keyring *keyring)
{
	while (keyring->count > 0) {
		struct key *key = &keyring->keys[--keyring->count];

		free((char *)key->name);
		free((char *)key->value);
		free((char *)key->placeholder);
		strlist_free(&key->hosts);
	}
}
