// SovGuard, from the command line to a server that enforces its limits.

import assert from 'node:assert/strict';
import crypto from 'node:crypto';
import { describe, test } from 'node:test';

import { Host, descendants } from '../lib/jailbox.mjs';
import { certificate } from '../lib/relay.mjs';
import { SovGuard, mark } from '../lib/sovguard.mjs';

const STANDARD = ['--write', '--standard'];
const filler = (bytes) => 'an ordinary line\n'.repeat(bytes).slice(0, bytes);
const broken = (response) => response.writeHead(500).end();

async function begin(t, files, { flags = [], ...options } = {}) {
  const server = await SovGuard.start(t, options);
  const host = new Host(t, files);
  const env = { SOVGUARD_ENCRYPTION_KEY: server.encryptionKey?.toString('base64') ?? '' };
  const session = await host.session([...server.flags, ...flags], { env });
  return { server, host, session, agent: await host.agent() };
}

// Several of these wait for a time-out or a rate limit, so they run together.
describe('SovGuard', { concurrency: 4 }, () => {
  test('a silent server is given up on, and a write then needs approval', async (t) => {
    const { server, host, session, agent } = await begin(t, {}, { flags: STANDARD });
    server.fault = () => {};
    const write = agent.ok('write_file', { path: 'a.txt', content: 'one\n' });
    assert.match(await session.answer('a.txt', 'y'), /SovGuard is unavailable .*in time/);
    await write;

    server.fault = null;
    await agent.ok('write_file', { path: 'a.txt', content: 'two\n' });
    await session.expect('SovGuard is back');
    assert.equal(host.read('a.txt'), 'two\n');
  });

  test('an edit neither releases what it would block nor sends an allowed secret', async (t) => {
    const { server, session, agent } = await begin(t, { 'a.txt': `one\n${mark(0.9)}\n`, '.env': 'A=mine\n' },
      { flags: [...STANDARD, '--allow', '.env'] });
    const beside = agent.fails('edit_file', { path: 'a.txt', edits: [{ oldText: 'one', newText: 'two' }] }, /blocked/);
    await session.answer('a.txt', 'r');
    assert.doesNotMatch(await beside, /score 0/);

    const sent = server.requests;
    const edit = agent.ok('edit_file', { path: '.env', edits: [{ oldText: 'A=', newText: 'B=' }] });
    await session.answer('.env', 'a');
    await edit;
    assert.equal(server.requests, sent);
  });

  test('the lines that a search found are scanned before they leave', async (t) => {
    const { agent } = await begin(t, { 'a.txt': `plain\n${mark(0.9)}\n` });
    assert.equal((await agent.json('search_files', { pattern: 'plain' })).length, 1);
    assert.doesNotMatch(await agent.fails('search_files', { pattern: 'score' }, /blocked/), /\[\[/);
  });

  test('a resumed session keeps it, and what it hid', async (t) => {
    const { server, host, session, agent } = await begin(t, { 'a.txt': mark(0.9) });
    await agent.fails('read_file', { path: 'a.txt' }, /excluded/);
    await session.kill();
    assert.match((await host.run('jailbox', [host.project, '--yes', '--resume'])).stderr, /had SovGuard/);
    server.fault = broken;
    await host.session(['--resume', ...server.flags]);
    await (await host.agent()).fails('read_file', { path: 'a.txt' }, /excluded/);
  });

  test('the pre-scan sends configuration, and never what is hidden', async (t) => {
    const token = `ghp_${crypto.randomBytes(18).toString('hex')}`;
    const { server, host, session, agent } = await begin(t, {
      'app.yml': 'port: 80\n', 'bad.json': mark(0.9), 'empty.toml': '', 'main.c': 'int x;\n',
      '.env': 'A=1\n', 'keys.yml': `a: ${token}\n`, 'lifted.yml': `b: ${token}\n`, 'private.ini': 'a=1\n',
    }, { flags: ['--exclude', 'private.ini', '--allow', 'lifted.yml'] });

    await agent.fails('read_file', { path: 'bad.json' }, /excluded/);
    await agent.fails('read_file', { path: 'keys.yml' }, /excluded/);
    await agent.ok('read_file', { path: 'lifted.yml' });
    await agent.ok('search_files', { pattern: 'ghp_' });
    assert.deepEqual(server.scans.map((scan) => scan.path).sort(), ['app.yml', 'bad.json', 'hello.txt']);
    assert.deepEqual(server.refusals, []);

    const processes = descendants(session.pid);
    assert.equal(processes.filter(({ argv }) => argv[1] === 'sovguard').length, 1);
    assert.equal(await session.end(), 0);
    assert.ok(!JSON.stringify([processes, host.log(), session.output]).includes(server.key));
  });

  test('a read is scanned before it leaves, and can be reported', async (t) => {
    const wide = Buffer.from(`\ufeff${mark(0.9)}`, 'utf16le');
    const { server, host, session, agent } = await begin(t,
      { 'ok.c': 'int x;\n', 'odd.c': mark(0.4), 'wide.txt': wide, 'bad.c': mark(0.7), 'README.md': mark(0.5, 'block') });

    assert.equal(await agent.ok('read_file', { path: 'ok.c' }), 'int x;\n');
    await agent.ok('read_file', { path: 'odd.c' });
    await session.expect('test:doubtful');
    assert.equal(host.log('read').at(-1).sovguardScore, 0.4);
    await agent.ok('read_file', { path: 'README.md' });
    await session.expect(/score 0\.50.*test:marked/);
    assert.equal(host.log('read').at(-1).sovguardScore, 0.5);
    assert.equal((await agent.json('search_files', { pattern: 'score', path: 'README.md' })).length, 1);
    await agent.fails('read_file', { path: 'wide.txt', encoding: 'base64' }, /excluded/);
    await agent.fails('read_file', { path: 'bad.c' }, /excluded/);

    session.type('report');
    await session.expect('Reported to SovGuard');
    const hash = crypto.createHash('sha256').update(host.read('bad.c')).digest('hex');
    assert.deepEqual(server.reports, [{ content_hash: `sha256:${hash}`, score: 0.7,
      verdict: 'false_positive', file_path: 'bad.c', mime_type: 'text/plain' }]);
    assert.doesNotMatch(session.output, /QUOTED-MATCH/);
  });

  test('a write that it blocks waits for the buyer', async (t) => {
    const { server, host, session, agent } = await begin(t, {}, { flags: STANDARD });
    const write = agent.fails('write_file', { path: 'Makefile', content: mark(0.5, 'block') }, /blocked|rejected/);
    assert.match(await session.answer('Makefile', 'n'), /Blocked.*0\.70.*test:marked/);
    await write;
    assert.ok(!host.exists('Makefile'));
    assert.equal(server.scansOf('Makefile')[0].runs, true);
    await agent.ok('write_file', { path: 'empty.txt', content: '' });
    assert.deepEqual(server.refusals, []);
  });

  for (const encrypted of [false, true])
    test(`nothing hides at the edge of a chunk${encrypted ? ', encrypted' : ''}`, async (t) => {
      const { server, host, agent } = await begin(t, { 'long.txt': filler(400_000) }, { encrypted });
      await agent.ok('read_file', { path: 'long.txt' });
      const chunks = server.scansOf('long.txt').map((scan) => scan.text.length);
      assert.ok(chunks.length >= 5 && chunks.reduce((a, b) => a + b) > 400_000);

      host.write('edge.txt', filler(chunks[0] - 5) + mark(0.9) + filler(200_000));
      await agent.fails('read_file', { path: 'edge.txt' }, /excluded/);
      assert.deepEqual(server.refusals, []);
    });

  test('it waits out a 429', async (t) => {
    const { server, session, agent } = await begin(t, { 'a.txt': filler(300_000) + mark(0.9) });
    let resumed;
    const limited = Date.now();
    server.fault = (response) => {
      response.writeHead(429, { 'Retry-After': 1 }).end();
      server.fault = null;
      resumed = server.requests;
    };
    await agent.fails('read_file', { path: 'a.txt' }, /excluded/);
    assert.ok(Date.now() - limited >= 990);
    assert.equal(server.requests - resumed, 4);
    assert.doesNotMatch(session.output, /unavailable/);
  });

  test('a rate limit that outlasts its patience is an outage', async (t) => {
    const { server, session, agent } = await begin(t, { 'a.txt': 'a' }, { rate: 1, windowMs: 500_000 });
    await agent.ok('read_file', { path: 'a.txt' });
    await agent.ok('read_file', { path: 'a.txt' });
    await session.expect(/unavailable .*limiting the rate/);
    assert.deepEqual(server.refusals, [429]);
  });

  test('three failures open the breaker, and the local guard stays on', async (t) => {
    const { server, host, session, agent } = await begin(t, { 'a.txt': 'a' });
    const before = server.requests;
    for (const fault of [broken, (response) => response.end('<html>'),
      (response) => response.end(filler(2 << 20)), broken, broken]) {
      server.fault = fault;
      assert.equal(await agent.ok('read_file', { path: 'a.txt' }), 'a');
    }
    assert.equal(server.requests - before, 3);
    await session.expect(/unavailable .*500.* local guard stays on/);
    host.write('new.c', `ghp_${crypto.randomBytes(18).toString('hex')}`);
    await agent.fails('read_file', { path: 'new.c' }, /excluded/);
  });

  test('with the service down and no console, reads work and writes do not', async (t) => {
    const server = await SovGuard.start(t);
    const host = new Host(t, { 'a.txt': 'a' });
    server.fault = (response) => response.destroy();
    const agent = await host.agent([...STANDARD, ...server.flags]);
    await agent.ok('read_file', { path: 'a.txt' });
    await agent.fails('write_file', { path: 'a.txt', content: 'b' }, /blocked.*SovGuard/s);
    assert.equal(host.read('a.txt'), 'a');
  });

  test('settings that cannot work stop the start', async (t) => {
    const server = await SovGuard.start(t);
    const host = new Host(t, { 'app.yml': 'a: 1\n' });
    for (const [url, key, why] of [[server.url, 'wrong', /refused the API key/],
      ['http://127.0.0.1:99999', server.key, /URL is wrong: .*port/],
      [server.url, 'two words', /API key has a space/]]) {
      const { status, output } = await host.run('jailbox',
        [host.project, '--yes', '--sovguard-url', url, '--sovguard-key', key]);
      assert.equal(status, 1);
      assert.match(output, why);
      assert.doesNotMatch(output, /Session active/);
    }
    assert.deepEqual(server.scans, []);
  });

  test('over TLS, nothing goes to a server that is not trusted', async (t) => {
    const host = new Host(t, { 'a.txt': mark(0.9) });
    const { file, ...tls } = certificate(host.root);
    const server = await SovGuard.start(t, { tls });

    const session = await host.session(server.flags);
    assert.match(session.output, /unavailable .*certificate/);
    assert.equal(server.requests, 0);
    await session.end();

    const agent = await host.agent(server.flags, { env: { SSL_CERT_FILE: file } });
    await agent.fails('read_file', { path: 'a.txt' }, /excluded/);
  });

  test('it takes its settings from `jailbox config set`', async (t) => {
    const server = await SovGuard.start(t, { encrypted: true });
    const host = new Host(t, { 'a.txt': mark(0.8) });
    const input = `${server.key}\n${server.encryptionKey.toString('base64')}\n`;
    host.env.SOVGUARD_API_URL = server.url;
    assert.equal((await host.run('jailbox', ['config', 'set'], { input })).status, 0);
    await (await host.agent()).fails('read_file', { path: 'a.txt' }, /excluded/);
  });
});

test('a URL that can never be dialled is not stored', async (t) => {
  const host = new Host(t);
  const { status, stderr } = await host.run('jailbox', ['config', 'set', '--sovguard-url', 'http://127.0.0.1:99999']);
  assert.notEqual(status, 0);
  assert.match(stderr, /URL is wrong: .*port/);
});

test('--no-sovguard sends nothing, whatever keys there are', async (t) => {
  const { server, agent } = await begin(t, { 'a.yml': mark(0.9) }, { flags: ['--no-sovguard'] });
  await agent.ok('read_file', { path: 'a.yml' });
  assert.deepEqual(server.scans, []);
});
