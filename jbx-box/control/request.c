#include "jbx-box/control/request.h"

void
exec_request_put(struct buf *out, const struct exec_request *request)
{
	buf_put_u8(out, request->terminal);
	buf_put_u8(out, request->errors_together);
	buf_put_u8(out, request->sshd);
	buf_put_string(out, request->term);
	buf_put_string(out, request->colorterm);
	for (size_t i = 0; i < request->words.count; i++)
		buf_put_string(out, request->words.items[i]);
}

bool
exec_request_get(struct span body, struct exec_request *request)
{
	struct cursor in = cursor_over(body);

	*request = (struct exec_request){ .terminal = cursor_bool(&in) };
	request->errors_together = cursor_bool(&in);
	request->sshd = cursor_bool(&in);
	request->term = cursor_string(&in, in.rest.len);
	request->colorterm = cursor_string(&in, in.rest.len);
	while (cursor_more(&in))
		strlist_add(&request->words, cursor_string(&in, in.rest.len));
	return cursor_end(&in) &&
	    (request->terminal || !request->errors_together) &&
	    (!request->sshd || request->words.count == 0);
}
