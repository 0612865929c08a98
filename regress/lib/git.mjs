// Repositories on a Host of jailbox.mjs, for the tests of git in a box.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import https from 'node:https';
import path from 'node:path';

import { runBox } from './box.mjs';
import { Host } from './jailbox.mjs';

// With fixed dates, equal work gives equal commits.
export const DATES = 'export GIT_AUTHOR_DATE="1700000000 +0000" GIT_COMMITTER_DATE="1700000000 +0000";';
export const IDENTITY = '[user]\nname = "A \\"B\\" C"\n[include]\npath = more\n[github]\ntoken = SECRET\n';

// Run a script on the host. Only a test's own scripts have written its tree.
export async function outside(host, script, cwd = host.project) {
  const { status, stdout, output } = await host.run('/bin/sh', ['-ec', DATES + script], { cwd });
  assert.equal(status, 0, output);
  return stdout.split('\n').slice(0, -1);
}

export async function repository(t, files = {}, script = '', init = '', options = {}) {
  const host = new Host(t, { 'a': 'one\n', '.env.test': 'KEY=SECRET\n', '.ssh/id': 'SECRET\n', 'sub/b': 'one\n',
    'sub/odd [name].key': 'SECRET\n', '../home/.gitconfig': IDENTITY, '../home/more': '[user]\nemail = a@b.test\n',
    ...files }, options);
  await outside(host, `git init -qb main ${init}; git add -A; git commit -qm one; ${script}`);
  return host;
}

// Serve a bare repository for pushing, on the lab's loopback.
export async function serveRemote(t, host) {
  await outside(host, `git init -q --bare remote.git; git -C remote.git config http.receivepack true
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=lab \
      -addext subjectAltName=IP:127.0.0.1 -keyout key -out project/.git/ca`, host.root);
  const server = https.createServer({ key: host.read('../key'), cert: host.read('.git/ca') }, async (request, response) => {
    const { pathname, search } = new URL(request.url, 'https://lab');
    const reply = execFileSync('git', ['http-backend'], { input: Buffer.concat(await request.toArray()),
      env: { ...host.env, GIT_PROJECT_ROOT: host.root, GIT_HTTP_EXPORT_ALL: '1', PATH_INFO: pathname,
        QUERY_STRING: search.slice(1), REQUEST_METHOD: request.method, CONTENT_TYPE: request.headers['content-type'] } });
    response.writeHead(200, { 'content-type': reply.toString().match(/Content-Type: (.*)/)[1] });
    response.end(reply.subarray(reply.indexOf('\r\n\r\n') + 4));
  });
  t.after(() => server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = `127.0.0.1:${server.address().port}`;
  await outside(host, `git remote add origin https://${address}/remote.git; git config http.sslCAInfo "$PWD/.git/ca"`);
  return ['--allow-addr', address];
}

// Run a script in a new draft, or with ['--continue'] in the last one.
export async function inDraft(host, script, flags = ['--draft']) {
  const result = await runBox(host, flags, `set -e; ${DATES}${script}`);
  assert.equal(result.status, 0, result.output);
  return { ...result, lines: result.stdout.split('\n').slice(0, -1) };
}

export const draftIds = (host) => fs.readdirSync(path.join(host.state, 'drafts'));

export const draft = (host, ...args) => host.run('jailbox', ['draft', ...args], { cwd: host.project });
