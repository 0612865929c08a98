// MCP as real clients speak it: both official libraries, in both eras, with a
// session of their own and joined to a live one.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import readline from 'node:readline';
import test from 'node:test';

import { Host, until } from '../lib/jailbox.mjs';
import { libraries, withClient } from '../lib/mcp-clients.mjs';

const READERS = ['read_file', 'list_directory', 'search_files', 'get_file_info', 'directory_tree', 'find_files'];
const WRITERS = ['write_file', 'edit_file', 'create_directory', 'delete_file', 'move_file'];
const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const FILES = { 'src/a.txt': 'one\ntwo 😀\n', 'dot.png': Buffer.from(PNG, 'base64'), '.env': 'A=1\n' };

const rpc = (id, method, params) => ({ jsonrpc: '2.0', id, method, params });
const toolCall = (id, name, args) => rpc(id, 'tools/call', { name, arguments: args });
const lines = (messages) => messages.map((message) => JSON.stringify(message)).join('\n');
const parsed = (text) => text.trimEnd().split('\n').map((line) => JSON.parse(line));
const names = (list) => list.tools.map((tool) => tool.name).sort();

for (const [title, library] of Object.entries(libraries)) {
  test(`${title}: every tool, in a session of its own`, async (t) => {
    const host = new Host(t, FILES);
    await withClient(host, library, ['--write', '--standard'], async (client, call) => {
      const text = async (name, args) => {
        const result = await call(name, args);
        assert.ok(!result.isError, result.content[0].text);
        return result.content[0].text;
      };
      const json = async (name, args) => JSON.parse(await text(name, args));

      if (library.revision) assert.equal(client.getNegotiatedProtocolVersion(), library.revision);
      assert.equal(client.getServerVersion().name, 'jailbox');
      assert.ok(client.getInstructions().includes(host.project));
      const list = await client.listTools();
      assert.deepEqual(names(list), [...READERS, ...WRITERS].sort());
      for (const { name, annotations, inputSchema } of list.tools) {
        assert.equal(annotations.readOnlyHint, READERS.includes(name));
        for (const property of Object.values(inputSchema.properties)) assert.ok(property.description);
      }

      assert.equal(await text('read_file', { path: 'src/a.txt', offset: '2', limit: '1' }), 'two 😀\n');
      assert.deepEqual((await call('read_file', { path: 'dot.png' })).content[0],
        { type: 'image', mimeType: 'image/png', data: PNG });
      assert.deepEqual(await json('list_directory', { path: 'src' }), [{ name: 'a.txt', type: 'file', size: 13 }]);
      assert.deepEqual(await json('search_files', { pattern: 'ONE', ignoreCase: 'true' }),
        [{ file: 'src/a.txt', line: 1, content: 'one' }]);
      assert.deepEqual(await json('find_files', { glob: '*.txt' }), ['src/a.txt']);
      assert.deepEqual(await json('directory_tree', {}), [{ name: 'dot.png', type: 'file' },
        { name: 'src', type: 'directory', children: [{ name: 'a.txt', type: 'file' }] }]);
      const { modified, lines: count } = await json('get_file_info', { path: 'src/a.txt' });
      assert.equal(Date.parse(modified), Math.floor(fs.statSync(host.path('src/a.txt')).mtimeMs / 1000) * 1000);
      assert.equal(count, 2);

      await text('create_directory', { path: 'new' });
      assert.equal(await text('write_file', { path: 'b.txt', content: 'old\n' }), 'Written: b.txt (4 bytes)');
      assert.match(await text('edit_file', { path: 'b.txt', edits: [{ oldText: 'old', newText: 'new' }] }), /^\+new$/m);
      await text('move_file', { source: 'b.txt', destination: 'new/b.txt' });
      await text('delete_file', { path: 'dot.png' });
      assert.equal(host.read('new/b.txt'), 'new\n');
      assert.ok(!host.exists('dot.png'));

      const refused = await call('read_file', { path: '.env' });
      assert.ok(refused.isError);
      assert.match(refused.content[0].text, /excluded/);
    });
    await until(() => host.log('seal').length);
    assert.equal(await host.verify(), 0);
  });

  test(`${title}: progress, approval and cancellation, in a live session`, async (t) => {
    const host = new Host(t, FILES);
    const session = await host.session(['--write']);
    await withClient(host, library, [], async (client, call) => {
      const progress = [];
      const approved = call('write_file', { path: 'yes.txt', content: 'y' }, { onprogress: (p) => progress.push(p) });
      await until(() => progress.length);
      assert.equal((await call('read_file', { path: 'src/a.txt', limit: 1 })).content[0].text, 'one\n');
      await session.answer('yes.txt', 'y');
      assert.ok(!(await approved).isError);

      const abort = new AbortController();
      const withdrawn = call('write_file', { path: 'no.txt', content: 'n' }, { signal: abort.signal });
      await session.expect('Pending approval: write to no.txt');
      abort.abort();
      await assert.rejects(withdrawn);
      await until(() => host.log('write').some((entry) => entry.path === 'no.txt'));
    });
    assert.equal(await session.end(), 0);
    assert.ok(host.exists('yes.txt') && !host.exists('no.txt'));
    assert.match(session.output, /official/);
  });
}

test('each revision that starts with initialize is agreed, and one has batches', async (t) => {
  const host = new Host(t, FILES);
  await host.session();
  for (const protocolVersion of ['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25']) {
    const { status, stdout } = await host.run('jailbox', ['mcp', host.project], { input: lines([
      rpc(0, 'initialize', { protocolVersion }), [toolCall(1, 'read_file', { path: 'src/a.txt' }), rpc(2, 'ping')]]) });
    const [hello, batch] = parsed(stdout);
    assert.equal(status, 0);
    assert.equal(hello.result.protocolVersion, protocolVersion);
    if (protocolVersion === '2025-03-26') assert.deepEqual(batch.map(({ id }) => id).sort(), [1, 2]);
    else assert.equal(batch.error.code, -32600);
  }
});

test('write tools are absent, refused and logged when the session or the client is read-only', async (t) => {
  for (const joined of [false, true]) {
    const host = new Host(t, FILES);
    if (joined) await host.session(['--write', '--standard']);
    const agent = await host.agent(['--readonly']);
    assert.deepEqual(names((await agent.request('tools/list')).result), [...READERS].sort());
    await agent.fails('delete_file', { path: 'dot.png' }, /read-only/);
    assert.ok(host.exists('dot.png'));
    assert.ok(host.log('write')[0].blocked);
    if (joined) await (await host.agent()).ok('delete_file', { path: 'dot.png' });
  }
});

test('calls are finished at the end of input, on any kind of stream', async (t) => {
  const host = new Host(t, { 'big.txt': 'line\n'.repeat(400_000) });
  const input = path.join(host.root, 'input');
  const output = path.join(host.root, 'output');
  fs.writeFileSync(input, lines([1, 2, 3].map((id) => toolCall(id, 'read_file', { path: 'big.txt' }))));
  const sh = (script) => execFileSync('sh', ['-c', script, path.join(host.bindir, 'jailbox'), host.project, input, output],
    { env: host.env, encoding: 'utf8', maxBuffer: Infinity, stdio: ['ignore', 'pipe', 'ignore'], timeout: 60_000 });

  for (const script of ['"$0" mcp "$1" <"$2" >"$3" && cat "$3"', 'cat "$2" | "$0" mcp "$1" | cat']) {
    const answers = parsed(sh(script));
    assert.deepEqual(answers.map(({ id }) => id).sort(), [1, 2, 3]);
    assert.ok(answers.every(({ result }) => result.content[0].text === host.read('big.txt')));
  }
  assert.equal(sh('"$0" mcp "$1" </dev/null'), '');
  sh('"$0" mcp "$1" <"$2" >/dev/null');
  assert.equal(host.log('read').length, 3);
  sh('"$0" mcp "$1" <"$2" | head -c 1');
  assert.equal(await host.verify(), 0);
});

// A client on plain pipes that has asked for big.txt and seen its answer begin,
// but reads no further until answers() is called.
async function clientThatWritesFirst(t, host) {
  const { O_NONBLOCK, O_RDONLY, O_RDWR, O_WRONLY } = fs.constants;
  const fifos = ['in', 'out'].map((name) => path.join(host.root, name));
  execFileSync('mkfifo', fifos);
  const stdio = fifos.map((fifo) => fs.openSync(fifo, O_RDWR));
  const input = new net.Socket({ fd: fs.openSync(fifos[0], O_WRONLY | O_NONBLOCK), readable: false });
  const output = fs.openSync(fifos[1], O_RDONLY | O_NONBLOCK);
  const program = host.start('jailbox', ['mcp', host.project, '--write', '--standard'], { stdio: [...stdio, 'pipe'] });
  const send = (message) => new Promise((resolve) => input.write(`${JSON.stringify(message)}\n`, resolve));
  for (const fd of stdio) fs.closeSync(fd);
  t.after(() => input.destroy());

  await send(toolCall(1, 'read_file', { path: 'big.txt' }));
  await until(() => {
    try {
      return fs.readSync(output, Buffer.alloc(1)) === 1;
    } catch (error) {
      if (error.code !== 'EAGAIN') throw error;
      return false;
    }
  });
  return {
    program,
    send,
    async answers(count) {
      const socket = new net.Socket({ fd: output, writable: false });
      const texts = [];
      t.after(() => socket.destroy());
      for await (const line of readline.createInterface({ input: socket }))
        if (texts.push(JSON.parse(texts.length === 0 ? `{${line}` : line).result.content[0].text) === count) break;
      return texts;
    },
  };
}

for (const [joined, size] of [[true, 100_000], [true, 4_000_000], [false, 4_000_000]]) {
  test(`${joined ? 'joined' : 'alone'}: a large write is taken while ${size} bytes of an answer are unread`, async (t) => {
    const big = 'line\n'.repeat(size / 5);
    const host = new Host(t, { 'big.txt': big });
    if (joined) await host.session(['--write', '--standard']);
    const client = await clientThatWritesFirst(t, host);

    await client.send(toolCall(2, 'write_file', { path: 'new.txt', content: big + big }));
    const [read, written] = await client.answers(2);
    assert.ok(read === big);
    assert.equal(written, `Written: new.txt (${2 * size} bytes)`);
  });
}

test('joined: a client that writes after the session has ended still gets to read its answer', async (t) => {
  const big = 'line\n'.repeat(20_000);
  const host = new Host(t, { 'big.txt': big });
  const session = await host.session(['--write', '--standard']);
  const client = await clientThatWritesFirst(t, host);

  await session.end();
  await client.send(toolCall(2, 'write_file', { path: 'new.txt', content: big + big }));
  const [read, refused] = await client.answers(2);
  assert.ok(read === big);
  assert.match(refused, /No session is open/);
});

test('progress goes on, for queued writes too, until the end of input withdraws them all', async (t) => {
  const host = new Host(t, FILES);
  await host.session(['--write']);
  const agent = await host.agent();
  const writes = Array.from({ length: 40 }, (_, i) => agent.request('tools/call',
    { name: 'write_file', arguments: { path: `w${i}`, content: '' }, _meta: { progressToken: i } }));
  const told = (token) => agent.notifications.filter(({ params }) => params.progressToken === token);

  await until(() => told(0).length >= 2 && told(39).length >= 1);
  assert.deepEqual(told(0).slice(0, 2).map(({ params }) => params.progress), [1, 2]);
  await agent.ok('read_file', { path: 'src/a.txt' });
  assert.equal(await agent.close(), 0);
  for (const { result } of await Promise.all(writes)) assert.match(result.content[0].text, /cancelled/);
  assert.ok(!host.exists('w0'));
});

test('the end of the session answers what is open', async (t) => {
  const host = new Host(t);
  const session = await host.session(['--write']);
  const agent = await host.agent();
  const write = agent.fails('write_file', { path: 'late.txt', content: '' }, /ended/);
  await session.expect('Pending approval');
  await session.end('abort');
  await write;
  assert.equal(await agent.close(), 0);
});
