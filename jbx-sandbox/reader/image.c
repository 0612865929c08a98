#include "jbx-sandbox/reader/image.h"

struct size {
	uint32_t width;
	uint32_t height;
};

static bool
take_tag(struct cursor *in, const char *tag)
{
	const bool there = in->rest.len >= strlen(tag) &&
	    memcmp(in->rest.data, tag, strlen(tag)) == 0;

	cursor_raw(in, there ? strlen(tag) : 0);
	return there;
}

static uint32_t
take_little_endian(struct cursor *in, unsigned int bytes)
{
	uint32_t value = 0;

	for (unsigned int i = 0; i < bytes; i++)
		value |= (uint32_t)cursor_u8(in) << 8 * i;
	return value;
}

/* Each of these reads to the image's end, or marks the cursor bad. */
static void
read_png(struct cursor *in, struct size *size)
{
	cursor_raw(in, 8);
	for (bool ended = false; !ended && !in->bad;) {
		const uint32_t len = cursor_u32(in);
		const struct span type = cursor_raw(in, 4);
		struct cursor data = cursor_over(cursor_raw(in, len));

		cursor_u32(in); /* the checksum */
		ended = span_equal(type, span_of("IEND"));
		if (span_equal(type, span_of("IHDR"))) {
			size->width = cursor_u32(&data);
			size->height = cursor_u32(&data);
		}
	}
}

static void
read_jpeg(struct cursor *in, struct size *size)
{
	enum {
		FRAME = 0xc0, /* and the next 15, but for three */
		SCAN = 0xda
	};

	cursor_raw(in, 2);
	for (uint8_t marker = 0; marker != SCAN && !in->bad;) {
		struct cursor segment;

		while (cursor_more(in) && cursor_u8(in) != 0xff)
			continue;
		while ((marker = cursor_u8(in)) == 0xff)
			continue;
		segment =
		    cursor_over(cursor_raw(in, (size_t)cursor_u16(in) - 2));
		if ((marker & 0xf0) == FRAME && marker != 0xc4 &&
		    marker != 0xc8 && marker != 0xcc) {
			cursor_u8(&segment); /* the precision */
			size->height = cursor_u16(&segment);
			size->width = cursor_u16(&segment);
		}
	}
	in->bad |= memmem(in->rest.data, in->rest.len, "\xff\xd9", 2) == NULL;
}

static void
skip_gif_colours(struct cursor *in, uint8_t flags)
{
	cursor_raw(in, flags & 0x80 ? (size_t)6 << (flags & 7) : 0);
}

static void
read_gif(struct cursor *in, struct size *size)
{
	uint8_t flags, kind, len;

	cursor_raw(in, 6);
	size->width = take_little_endian(in, 2);
	size->height = take_little_endian(in, 2);
	flags = cursor_u8(in);
	cursor_raw(in, 2);
	skip_gif_colours(in, flags);
	while (!in->bad && (kind = cursor_u8(in)) != ';') {
		if (kind == ',') {
			cursor_raw(in, 8); /* the frame's place and size */
			skip_gif_colours(in, cursor_u8(in));
		}
		cursor_u8(in); /* the code size, or an extension's label */
		while ((len = cursor_u8(in)) != 0)
			cursor_raw(in, len);
	}
}

static void
read_webp(struct cursor *in, struct size *size)
{
	struct cursor riff;

	cursor_raw(in, 4);
	riff = cursor_over(cursor_raw(in, take_little_endian(in, 4)));
	if (take_tag(&riff, "WEBPVP8X")) {
		cursor_raw(&riff, 8);
		size->width = take_little_endian(&riff, 3) + 1;
		size->height = take_little_endian(&riff, 3) + 1;
	} else if (take_tag(&riff, "WEBPVP8L")) {
		uint32_t bits;

		cursor_raw(&riff, 5);
		bits = take_little_endian(&riff, 4);
		*size = (struct size){ (bits & 0x3fff) + 1,
			(bits >> 14 & 0x3fff) + 1 };
	} else if (take_tag(&riff, "WEBPVP8 ")) {
		cursor_raw(&riff, 10);
		size->width = take_little_endian(&riff, 2) & 0x3fff;
		size->height = take_little_endian(&riff, 2) & 0x3fff;
	}
	in->bad |= riff.bad;
}

const char *
image_check(enum image_format format, struct span file, struct error *error)
{
	static const struct {
		const char *mime;
		void (*read)(struct cursor *, struct size *);
	} formats[IMAGE_FORMAT_COUNT] = {
		[IMAGE_PNG] = { "image/png", read_png },
		[IMAGE_JPEG] = { "image/jpeg", read_jpeg },
		[IMAGE_GIF] = { "image/gif", read_gif },
		[IMAGE_WEBP] = { "image/webp", read_webp },
	};
	struct cursor in = cursor_over(file);
	struct size size = { 0 };

	if (formats[format].read != NULL)
		formats[format].read(&in, &size);
	if (in.bad || size.width == 0 || size.height == 0)
		fail(error, "it is cut short or damaged");
	else if (size.width > IMAGE_SIDE_MAX || size.height > IMAGE_SIDE_MAX)
		fail(error, "it has %ux%u pixels, and a model takes %d a side",
		    size.width, size.height, IMAGE_SIDE_MAX);
	else if (file.len > IMAGE_BYTES_MAX)
		fail(error, "it has %zu bytes, and a model takes %zu", file.len,
		    IMAGE_BYTES_MAX);
	else
		return formats[format].mime;
	return NULL;
}
