// A buyer's session through a real Socket.IO relay.

import assert from 'node:assert/strict';
import { createHash, verify } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { test } from 'node:test';

import { Host, descendants, until } from '../lib/jailbox.mjs';
import { Relay, certificate, tunnelProxy } from '../lib/relay.mjs';

const FILES = { 'a.txt': 'alpha\n', 'src/b.c': 'int b;\n', '.env': 'A=1\n', '.ssh/id': 'x' };
const STANDARD = ['--write', '--standard'];

const sha256 = (data) => createHash('sha256').update(data).digest('hex');

async function open(t, flags = [], { files = FILES, unprivileged, ...options } = {}) {
  const host = new Host(t, files, { unprivileged });
  const relay = await Relay.start(t, options);
  return { host, relay, session: await relay.session(host, flags) };
}

// A session that cannot start says why in one line, which has no token in it.
async function refused(host, flags, pattern, env) {
  const { status, stderr, output } = await host.run('j41-jailbox', [host.project, '--yes', ...flags], { env });
  assert.equal(status, 1, output);
  assert.equal(output.split('\n').filter((line) => pattern.test(line)).length, 1, output);
  assert.ok(stderr.trim().split('\n').length <= 1, stderr);
  assert.ok(!output.includes(flags[1]), output);
  return output;
}

for (const unprivileged of [false, true]) {
  test(`a supervised session over TLS${unprivileged ? ', unprivileged' : ''}`, async (t) => {
    const host = new Host(t, FILES, { unprivileged });
    const tls = certificate(host.root);
    const relay = await Relay.start(t, { tls });
    const session = host.start('j41-jailbox', [host.project, '--yes', '--write', ...relay.flags()],
      { env: { SSL_CERT_FILE: tls.file } });

    const prescan = await relay.event('jailbox:pre_scan_done');
    assert.deepEqual(relay.logins, [{ type: 'buyer', uid: relay.uid }]);
    assert.deepEqual(prescan.excludedFiles.sort(), ['.env', '.ssh/']);
    assert.equal(prescan.directoryHash, sha256('a.txt:6\nsrc/b.c:7'));

    const agent = relay.agent();
    const call = (id, tool, params) => {
      agent.emit('mcp:call', { id, tool, params });
      return relay.result(id);
    };
    assert.deepEqual(await call('1', 'read_file', { path: 'a.txt' }), {
      id: '1', success: true, result: { content: [{ type: 'text', text: 'alpha\n' }] },
      metadata: { operation: 'read', path: 'a.txt', sovguardScore: 0, sizeBytes: 6,
        contentHash: `sha256:${sha256('alpha\n')}` },
    });

    const secret = await call('2', 'read_file', { path: '.env' });
    assert.match(secret.error, /excluded/);
    assert.equal(secret.metadata.blocked, true);

    const writing = call('3', 'write_file', { path: 'new.txt', content: 'né\n' });
    await session.answer('new.txt', 'y');
    assert.deepEqual((await writing).metadata, { operation: 'write', path: 'new.txt', sovguardScore: 0,
      sizeBytes: 4, contentHash: `sha256:${sha256('né\n')}`, approved: true });
    assert.equal(host.read('new.txt'), 'né\n');

    const unwanted = call('4', 'write_file', { path: 'a.txt', content: '' });
    await session.answer('a.txt', 'n keep it');
    assert.match((await unwanted).error, /keep it/);
    assert.equal((await unwanted).metadata.approved, false);

    assert.equal(await session.end(), 0);
    assert.equal(relay.status, 'completed');
    assert.equal(await host.verify(), 0);

    // The relay can check the uploaded entries with the key it was given.
    const { publicKey } = await relay.event('jailbox:session_key');
    const upload = await relay.event('jailbox:audit_log');
    assert.equal(upload.publicKey, publicKey);
    assert.deepEqual(upload.entries, host.log());
    for (const { signature, ...signed } of upload.entries)
      assert.ok(verify(null, Buffer.from(JSON.stringify(signed)), publicKey, Buffer.from(signature, 'base64')));
  });
}

test('every tool works, in text, on relative paths', async (t) => {
  const png = Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex');
  const { host, relay } = await open(t, STANDARD, { files: { ...FILES, 'i.png': png }, prefix: '/a/b' });
  const json = async (tool, params) => JSON.parse(await relay.ok(tool, params));

  await relay.ok('create_directory', { path: 'd' });
  await relay.ok('move_file', { source: 'a.txt', destination: 'd/a.txt' });
  assert.match(await relay.ok('edit_file', { path: 'd/a.txt', edits: [{ oldText: 'alpha', newText: 'beta' }] }), /\+beta/);
  assert.deepEqual(await json('search_files', { pattern: 'bet.' }), [{ file: 'd/a.txt', line: 1, content: 'beta' }]);
  assert.deepEqual(await json('list_directory', { path: 'd' }), [{ name: 'a.txt', type: 'file', size: 5 }]);
  assert.deepEqual(await json('directory_tree', { path: 'd' }), [{ name: 'a.txt', type: 'file' }]);
  assert.deepEqual(await json('find_files', { glob: '*.c' }), ['src/b.c']);
  assert.equal((await json('get_file_info', { path: 'src/b.c' })).size, 7);
  await relay.ok('delete_file', { path: 'd/a.txt' });
  assert.ok(!host.exists('d/a.txt'));

  await relay.fails('read_file', { path: 'i.png' }, /base64/);
  assert.equal(await relay.ok('read_file', { path: 'i.png', encoding: 'base64' }), png.toString('base64'));
  await relay.fails('read_file', { path: host.path('src/b.c') }, /blocked/);
});

test('a bad call gets an error, and the session goes on', async (t) => {
  const { host, relay, session } = await open(t, STANDARD);
  let deep = [];
  for (let i = 0; i < 200; i++) deep = [deep];

  await relay.fails('run_shell', {}, /invalid/);
  await relay.fails('read_file', { path: 7 }, /path/);
  await relay.fails('read_file', 'a.txt', /invalid/);
  await relay.fails('read_file', { path: 'a.txt\0.png' }, /NUL/);
  await relay.fails('read_file', { path: 'a.txt', deep }, /invalid/);
  await relay.fails('write_file', { path: 'big', content: 'x'.repeat(11 << 20) }, /10 MiB/);
  await relay.fails('write_file', { path: 'big', content: 'x'.repeat(65 << 20) }, /64 MiB/);
  for (const nonsense of [undefined, null, 3, [], { tool: 'read_file', params: { path: 'a.txt' } }])
    relay.buyer.emit('mcp:call', nonsense);
  relay.buyer.emit('mcp:call', Buffer.from('binary'));
  relay.buyer.emit('some:novelty', { a: 1 });
  relay.buyer.conn.write('2/jailbox,["mcp:call",{');
  relay.buyer.emit('ws:error', { code: 'X', message: 'odd \x1b[2J news' });

  assert.equal(await relay.ok('read_file', { path: 'a.txt' }), 'alpha\n');
  await session.expect('odd \\x1b[2J news');
  assert.equal(await session.end(), 0);
  assert.equal(host.log().filter((entry) => entry.blocked).length, 12);
  assert.equal(relay.logins.length, 1);
});

test('nothing above maxPayload is sent', async (t) => {
  const files = { 'fits.txt': 'x'.repeat(19_000), 'quotes.txt': `${'"'.repeat(99)}\n`.repeat(150) };
  for (let i = 0; i < 120; i++) files[`${'k'.repeat(200)}${i}.key`] = 'x';
  const { host, relay, session } = await open(t, STANDARD, { files, maxHttpBufferSize: 20_000 });

  const { length } = relay.all('jailbox:pre_scan_done')[0].excludedFiles;
  assert.ok(length > 80 && length < 120, `${length}`);
  await until(() => session.output.includes(`${length} of the 120`));

  assert.equal(await relay.ok('read_file', { path: 'fits.txt' }), files['fits.txt']);
  await relay.fails('read_file', { path: 'quotes.txt' }, /at most 20000 bytes.*offset and limit/);
  await session.expect('was not sent');
  assert.equal((await relay.ok('read_file', { path: 'quotes.txt', limit: 10 })).length, 1000);

  const edit = { path: 'fits.txt', edits: [{ oldText: files['fits.txt'], newText: 'y'.repeat(19_000) }] };
  await relay.fails('edit_file', { ...edit, dryRun: true }, /too large/);
  assert.match(await relay.ok('edit_file', edit), /change was made/);
  assert.equal(host.read('fits.txt'), 'y'.repeat(19_000));

  for (let i = 0; i < 60; i++) await relay.ok('get_file_info', { path: 'fits.txt' });
  assert.equal(await session.end(), 0);
  const [log, { entries }] = [host.log(), await relay.event('jailbox:audit_log')];
  assert.ok(entries.length < log.length);
  assert.deepEqual([entries[0], entries.at(-1)], [log[0], log.at(-1)]);
  assert.equal(relay.logins.length, 1);
});

test('a whole 10 MiB file passes both ways where the relay allows it', async (t) => {
  const { relay } = await open(t, STANDARD, { maxHttpBufferSize: 32 << 20 });
  const content = 'fifteen letters\n'.repeat(10 << 16);

  await relay.ok('write_file', { path: 'big.txt', content });
  assert.ok(await relay.ok('read_file', { path: 'big.txt' }) === content);
});

test('each call of a flood is answered or refused', async (t) => {
  const { relay } = await open(t, ['--max-reads', 'unlimited']);
  const results = await Promise.all(Array.from({ length: 3000 }, () => relay.call('read_file', { path: 'a.txt' })));

  assert.ok(results.filter((result) => result.success).length >= 1024);
  for (const { success, error } of results) if (!success) assert.match(error, /too many calls/);
  await relay.ok('read_file', { path: 'a.txt' });
});

test("the relay can pause a session, but cannot lift the buyer's pause", async (t) => {
  const { relay, session } = await open(t);
  const read = ['read_file', { path: 'a.txt' }];

  relay.setStatus('paused');
  await relay.fails(...read, /paused/);
  relay.setStatus('active');
  await relay.ok(...read);

  session.type('pause');
  await relay.event('jailbox:pause');
  relay.setStatus('active');
  await relay.fails(...read, /paused/);
  session.type('resume');
  await until(async () => (await relay.call(...read)).success);

  session.type('pause');
  await until(() => relay.status === 'paused');
  assert.equal(await session.end(), 0);
  assert.equal(relay.status, 'completed');
});

test('overrides reach the relay, from the flags and from the console', async (t) => {
  const { relay, session } = await open(t, ['--allow', '.env'], { files: { ...FILES, 'data.db': 'rows' } });

  assert.deepEqual(relay.all('jailbox:pre_scan_done')[0].exclusionOverrides, ['.env']);
  session.type('allow data.db');
  assert.deepEqual(await relay.event('jailbox:exclusion_override'), { exclusionOverrides: ['data.db'] });
  assert.equal(await relay.ok('read_file', { path: 'data.db' }), 'rows');
});

test('an abort answers the waiting write and tells the relay', async (t) => {
  const { host, relay, session } = await open(t, ['--write']);

  relay.buyer.emit('jailbox:agent_done');
  relay.buyer.emit('jailbox:agent_disconnected');
  const writing = relay.call('write_file', { path: 'new.txt', content: 'x' });
  await session.expect('Pending approval');
  await session.kill('SIGTERM');
  assert.equal((await writing).success, false);
  assert.equal(relay.status, 'aborted');
  assert.ok(!host.exists('new.txt'));
});

for (const [how, end] of Object.entries({
  'says it is completed': (relay) => relay.setStatus('completed'),
  'ends the session': (relay) => relay.buyer.emit('jailbox:session_ended', { reason: 'job cancelled' }),
  'disconnects the namespace': (relay) => relay.buyer.disconnect(),
})) {
  test(`a relay that ${how} ends it, unaccepted`, async (t) => {
    const { host, relay, session } = await open(t);

    end(relay);
    await session.exited;
    assert.equal(await host.verify(), 0);
    assert.ok(!fs.existsSync(`${host.sessions()[0]}/attestation.json`));
    assert.deepEqual([relay.all('jailbox:accept'), relay.all('jailbox:abort')], [[], []]);
    assert.equal(relay.logins.length, 1);
  });
}

test('a first connection that fails gives one clear line', async (t) => {
  const host = new Host(t, FILES);
  const relay = await Relay.start(t);
  const gone = await Relay.start(t);
  const chatty = net.createServer((socket) => socket.on('error', () => {}).resume().end('SSH-2.0-x\r\n'));
  await once(chatty.listen(0, '127.0.0.1'), 'listening');
  t.after(() => chatty.close());
  gone.stop();

  await refused(host, ['--uid', 'f'.repeat(32), '--relay', relay.url], /refused the token.*new one/);
  assert.equal(relay.logins.length, 1);
  await refused(host, gone.flags(), /cannot reach 127.0.0.1:\d+: Connection refused/);
  await refused(host, relay.flags(`http://127.0.0.1:${chatty.address().port}`), /did not answer in HTTP/);
  await refused(host, relay.flags(`${relay.url}/wrong`), /check the URL/);
  await refused(host, relay.flags(`${relay.url}/a\r\nX-Injected: 1`), /bad relay URL/);
  await refused(host, relay.flags(relay.url.replace('http', 'https')), /no TLS handshake/,
    { SSL_CERT_FILE: certificate(host.root).file });
});

test('a URL that can never be dialled starts no session', async (t) => {
  const host = new Host(t, FILES);
  const { stderr } = await host.run('jailbox', [host.project, '--yes', '--uid', 'f'.repeat(32), '--relay', 'http://127.0.0.1:0']);
  assert.match(stderr, /bad relay URL: .*port/);
  assert.ok(!host.exists(`${host.state}/sessions`) || host.sessions().length === 0);
});

test('a certificate must be trusted, and be for the host', async (t) => {
  const host = new Host(t, FILES);
  const [named, numbered] = ['DNS:localhost', 'IP:127.0.0.1'].map((names) => certificate(host.root, names));
  const byName = await Relay.start(t, { tls: named });
  const byNumber = await Relay.start(t, { tls: numbered });
  const old = await Relay.start(t, { tls: { ...numbered, minVersion: 'TLSv1', maxVersion: 'TLSv1.1', ciphers: 'ALL:@SECLEVEL=0' } });

  await refused(host, byNumber.flags(), /bad certificate.*SSL_CERT_FILE/, { SSL_CERT_FILE: named.file });
  await refused(host, byName.flags(), /IP address mismatch/, { SSL_CERT_FILE: named.file });
  await refused(host, byNumber.flags(`https://localhost:${byNumber.port}`), /name mismatch/i, { SSL_CERT_FILE: numbered.file });
  await refused(host, old.flags(), /TLS 1.2/, { SSL_CERT_FILE: numbered.file });
  await refused(host, byName.flags(), /cannot read SSL_CERT_FILE/, { SSL_CERT_FILE: host.path('absent') });
  await refused(host, byName.flags(), /no certificates/, { SSL_CERT_FILE: host.path('a.txt') });
  assert.deepEqual([byName, byNumber, old].flatMap((relay) => relay.logins), []);

  // As Windows saves it. The relay is at the second of localhost's addresses.
  host.write('../certs/0123abcd.0', `\ufeff${String(named.cert).replaceAll('\n', '\r\n')}`);
  await byName.session(host, [], { url: `https://localhost:${byName.port}`,
    env: { SSL_CERT_DIR: `${host.path('absent')}:${host.path('../certs')}` } });
});

test('HTTPS_PROXY is used, with its credentials', async (t) => {
  const host = new Host(t, FILES);
  const tls = certificate(host.root, 'DNS:relay.test');
  const relay = await Relay.start(t, { tls });
  const proxy = await tunnelProxy(t, relay, 'me:p@ss');
  const env = (name, password) => ({ SSL_CERT_FILE: tls.file, [name]: `http://me:${password}@127.0.0.1:${proxy.port}` });

  const output = await refused(host, relay.flags('https://relay.test'), /407.*password/, env('HTTPS_PROXY', 'hunter2'));
  assert.doesNotMatch(output, /hunter2/);
  await refused(host, relay.flags('https://other.test'), /bad certificate/, env('HTTPS_PROXY', 'p%40ss'));
  await relay.session(host, [], { url: 'https://relay.test', env: env('https_proxy', 'p%40ss') });
  assert.equal(await relay.ok('read_file', { path: 'a.txt' }), 'alpha\n');
  assert.deepEqual(proxy.requests, ['relay.test:443', 'other.test:443', 'relay.test:443']);
});

test('the process that faces the relay is confined, and the session ends with it', async (t) => {
  const { host, session } = await open(t);
  const { pid } = descendants(session.pid).find(({ argv }) => argv[1] === 'relay');
  const status = fs.readFileSync(`/proc/${pid}/status`, 'utf8');

  assert.match(status, /^Seccomp:\s+2$/m);
  assert.match(status, /^CapEff:\s+0+$/m);
  process.kill(pid, 'SIGKILL');
  assert.equal(await session.exited, 1);
  assert.equal(await host.verify(), 3); // unsealed, to be resumed
});
