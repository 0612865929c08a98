#include "common/wire/base64.h"

#include <nettle/base64.h>
#include <string.h>

#define NOT_A_DIGIT 0xff

static const uint8_t alphabet[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void
base64_encode(struct buf *out, struct span bytes)
{
	const size_t len = BASE64_ENCODE_RAW_LENGTH(bytes.len);

	base64_encode_raw((char *)buf_reserve(out, len), bytes.len, bytes.data);
	out->len += len;
}

bool
base64_decode(struct buf *out, struct span text)
{
	uint8_t *to = buf_reserve(out, text.len / 4 * 3 + 2);
	uint8_t values[0x100];
	uint32_t bits = 0;
	size_t digits = 0;
	size_t padding = 0;

	memset(values, NOT_A_DIGIT, sizeof(values));
	for (uint8_t value = 0; value < 64; value++)
		values[alphabet[value]] = value;
	for (size_t i = 0; i < text.len; i++) {
		const uint8_t byte = text.data[i];

		if (values[byte] != NOT_A_DIGIT && padding == 0) {
			bits = bits << 6 | values[byte];
			/* Each digit but a group's first completes a byte. */
			if (digits % 4 != 0)
				*to++ = (uint8_t)(bits >> (6 - digits % 4 * 2));
			digits++;
		} else if (byte == '=') {
			padding++;
		} else if (byte == '\0' || strchr(" \t\r\n", byte) == NULL) {
			return false;
		}
	}
	if (digits % 4 == 1 || (padding > 0 && padding != (4 - digits % 4) % 4))
		return false;
	out->len = (size_t)(to - out->data);
	return true;
}
