/*
 * Whether a model can be given an image. One that its API refuses stays in the
 * conversation, and makes every later request fail. This reads an image's
 * structure, and decodes no pixel. Pure.
 */
#ifndef JBX_SANDBOX_READER_IMAGE_H
#define JBX_SANDBOX_READER_IMAGE_H

#include "common/base/buf.h"

#define IMAGE_SIDE_MAX 8000
#define IMAGE_BYTES_MAX (MIB(5) / 4 * 3) /* 5 MiB in base64 */

enum image_format {
	IMAGE_NONE,
	IMAGE_PNG,
	IMAGE_JPEG,
	IMAGE_GIF,
	IMAGE_WEBP,
	IMAGE_FORMAT_COUNT
};

/* The media type, or else NULL and why not. `file` starts as `format` does. */
const char *image_check(
    enum image_format format, struct span file, struct error *error);

#endif
