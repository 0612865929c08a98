// Each of jbx-relayd's limits on sizes, numbers and memory, at its real value.
// The relay's clock stands still, so no time-out can close a connection here.

import assert from 'node:assert/strict';
import crypto from 'node:crypto';
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { test } from 'node:test';

import { Host, until } from '../lib/jailbox.mjs';
import { Clock, Raw, Relayd, UNLIMITED, UPGRADE, frame, mcpCall, mcpHead, works } from '../lib/relayd.mjs';
import { which } from '../lib/system.mjs';
import { sha256 } from '../lib/verify.mjs';

const [KIB, MIB] = [2 ** 10, 2 ** 20];
const PADDING = Buffer.alloc(64 * MIB, 'x');
const HEALTH = 'GET /v1/health HTTP/1.1\r\nHost: relay\r\n';
const range = (length) => Array.from({ length }, (_, i) => i);

function start(t, options) {
  const host = new Host(t);
  return Relayd.start(t, host, UNLIMITED, { clock: new Clock(host), ...options });
}

// The JSON of `value` in parts, with `size` bytes in place of the word PADDING.
function padded(value, size) {
  const [before, after] = JSON.stringify(value).split('PADDING');
  return { parts: [before, PADDING.subarray(0, size), after], length: before.length + size + after.length };
}

async function emitPadded(raw, size, ...event) {
  const { parts, length } = padded(event, size);
  raw.socket.write(frame('42/jailbox,', { length: '42/jailbox,'.length + length }));
  for (const part of parts) await raw.send(part);
}

const write = (id) => ['mcp:call', { id, tool: 'write_file', params: { content: 'PADDING' } }];
const read = (id) => ['mcp:call', { id, tool: 'read_file', params: {} }];
const success = (id, metadata) => ['mcp:result', { id, success: true, result: 'PADDING', metadata }];
const failure = (id, error) => `{"id":"${id}","success":false,"error":"${error}`;

test("a request's head, a REST body and a job's id", async (t) => {
  const relay = await start(t);
  const head = (size) => `${`${HEALTH}X: `.padEnd(size - 4, 'x')}\r\n\r\n`;
  await new Raw(t, relay, head(32 * KIB)).expect('HTTP/1.1 200');
  await new Raw(t, relay, head(32 * KIB + 1)).expect('HTTP/1.1 431');

  const create = async (job, size, headers) =>
    (await relay.rest('POST', `/v1/jailbox/${job}/token`, { body: '{}'.padEnd(size), headers })).status;
  for (const [job, headers] of [['plain'], ['chunked', { 'transfer-encoding': 'chunked' }]]) {
    assert.equal(await create(job, 4 * KIB + 1, headers), 413);
    assert.equal(await create(job, 4 * KIB, headers), 200);
  }
  assert.equal(await create('j'.repeat(128), 2), 200);
  assert.equal(await create('j'.repeat(129), 2), 400);
});

test('a message before login, and after', async (t) => {
  const relay = await start(t);
  const session = await relay.create();
  const login = (size) => new Raw(t, relay, Buffer.concat([Buffer.from(UPGRADE),
    frame(`${`40/jailbox,{"type":"buyer","uid":"${session.jailboxUid}"`.padEnd(size - 1)}}`)]));
  const TOO_BIG = /\x03\xf1$/;
  assert.match(await login(8 * KIB + 1).closed(), TOO_BIG);
  const buyer = login(8 * KIB);
  await buyer.expect('reconnectToken');

  const event = ['jailbox:pre_scan_done', { unknown: 'PADDING' }];
  await emitPadded(buyer, 64 * MIB - '42/jailbox,'.length - padded(event, 0).length, ...event);
  await buyer.expect('"active"');
  await buyer.send(frame('x', { length: 64 * MIB + 1 }));
  assert.match(await buyer.closed(), TOO_BIG);

  const post = (length) => new Raw(t, relay, mcpHead(session, length, 'Expect: 100-continue\r\n'));
  await post(64 * MIB).expect('HTTP/1.1 100');
  await post(64 * MIB + 1).expect('HTTP/1.1 413');
});

test("a call's id", async (t) => {
  const relay = await start(t);
  const { buyer, agent } = await relay.rawPair(t);
  agent.emit(...read('i'.repeat(201)));
  await agent.expect('a string of up to 200 bytes');
  agent.emit(...read('i'.repeat(200)));
  await buyer.expect(`"${'i'.repeat(200)}"`);
});

test('256 calls, or 32 MiB of them, may await results', async (t) => {
  const relay = await start(t);
  const many = await relay.rawPair(t);
  for (const i of range(257)) many.agent.emit(...read(`${i}`));
  assert.doesNotMatch(await many.agent.expect(failure('256', 'too many calls')), /"success"/);
  many.buyer.emit(...success('0'));
  await many.agent.expect('"id":"0"');
  many.agent.emit(...read('again'));
  await many.buyer.expect('"id":"again"');

  const { buyer, agent } = await relay.rawPair(t);
  buyer.dropPadding();
  for (const [id, size] of [['first', 31 * MIB], ['over', MIB], ['fits', MIB - KIB]])
    await emitPadded(agent, size, ...write(id));
  await agent.expect(failure('over', 'too many calls'));
  await buyer.expect('"id":"fits"');
});

test('32 MiB of results are kept for an agent that is away, and then only small ones', async (t) => {
  const relay = await start(t);
  const { session, buyer } = await relay.rawPair(t);
  const auth = { type: 'agent', token: await relay.connectToken(session) };
  const agent = await Raw.join(t, relay, auth);
  const results = [[0, 31 * MIB], [1, 2 * MIB], [2, 17 * KIB], [3, 15 * KIB]];
  for (const [i] of results) agent.emit(...read(`${i}`));
  await buyer.expect('"id":"~2:3"');
  agent.socket.destroy();
  await buyer.expect('jailbox:agent_disconnected');
  for (const [i, size] of results) await emitPadded(buyer, size, ...success(`~2:${i}`));
  await until(async () => (await relay.describe(session)).counts.reads === results.length);

  const back = await Raw.join(t, relay, auth);
  back.dropPadding();
  for (const text of ['"id":"0","success":true', '"id":"1","success":true',
    failure('2', 'the call was run, but its result was dropped'), '"id":"3","success":true'])
    await back.expect(text);
});

test('an agent that is over 1 MiB behind is not read from until it catches up', async (t) => {
  const relay = await start(t);
  const { session, buyer, agent } = await relay.rawPair(t);
  agent.socket.pause();
  agent.emit(...read('large'));
  await buyer.expect('"large"');
  await emitPadded(buyer, 16 * MIB, ...success('large'));
  await until(async () => (await relay.describe(session)).counts.reads === 1);
  agent.emit(...read('next'));
  for (let i = 0; i < 2; i++) await relay.roundTrip();
  assert.doesNotMatch(buyer.heard, /"next"/);
  agent.dropPadding();
  await buyer.expect('"next"');
});

test("nor is a client's next request, while it has not read the last answer", async (t) => {
  const relay = await start(t);
  const { session, buyer } = await relay.rawPair(t);
  const body = JSON.stringify(mcpCall('read_file', { path: 'a' }));
  const client = new Raw(t, relay, mcpHead(session, body.length) + body);
  client.socket.pause();
  await buyer.expect('["mcp:call",{"id":"');
  await emitPadded(buyer, 16 * MIB, 'mcp:result',
    { id: await buyer.expect('"'), success: true, result: { content: [{ type: 'text', text: 'PADDING' }] } });
  await until(async () => (await relay.describe(session)).counts.reads === 1);
  await client.send(`POST /v1/jailbox/next/token HTTP/1.1\r\nHost: relay\r\nAuthorization: Bearer ${relay.key}\r\n\r\n`);
  await relay.roundTrip();
  assert.equal(await relay.describe({ job: 'next' }), undefined);
  client.dropPadding();
  await client.expect('"jailboxUid"');
});

test('a buyer that is 96 MiB behind is spared agent_done, and at 128 MiB is closed', async (t) => {
  const relay = await start(t);
  // The buyer answers each call without having read it.
  const fallBehind = async ({ buyer, agent }, sizes) => {
    buyer.socket.pause();
    for (const size of sizes) {
      await emitPadded(agent, size, ...write('large'));
      agent.emit('mcp:call', {});
      await agent.expect('INVALID_MESSAGE');
      buyer.emit(...success('large'));
      await agent.expect('"id":"large"');
    }
  };
  const spared = await relay.rawPair(t);
  await fallBehind(spared, [56 * MIB, 56 * MIB]);
  spared.agent.emit('jailbox:agent_done');
  spared.agent.emit(...read('last'));
  await relay.roundTrip();
  spared.buyer.dropPadding();
  assert.doesNotMatch(await spared.buyer.expect('"last"'), /agent_done/);

  const closed = await relay.rawPair(t);
  await fallBehind(closed, [63 * MIB, 63 * MIB]);
  await emitPadded(closed.agent, 16 * MIB, ...write('too much'));
  await relay.reaches(closed.session, 'disconnected');
});

test('a session has 64 MCP requests at once, and its end turns them away', async (t) => {
  const relay = await start(t);
  const [session, other] = [await relay.create(), await relay.create()];
  const post = (to) => new Raw(t, relay, mcpHead(to, 100, 'Expect: 100-continue\r\n'));
  const waiting = range(64).map(() => post(session));
  for (const raw of waiting) await raw.expect('HTTP/1.1 100');
  await post(session).expect('HTTP/1.1 429');
  await post(other).expect('HTTP/1.1 100');
  await relay.rest('POST', `/v1/jailbox/${session.job}/abort`);
  for (const raw of waiting) assert.match(await raw.closed(), /HTTP\/1.1 409[^]*SESSION_ENDED/);
});

test("an MCP batch has 64 messages, and a buyer's error 64 KiB", async (t) => {
  const relay = await start(t);
  const { session, buyer } = await relay.pair();
  const post = (body) => relay.rest('POST', `/v1/jailbox/${session.job}/mcp`, { key: session.agentKey, body });
  const pings = (count) => post(range(count).map((id) => ({ jsonrpc: '2.0', id, method: 'ping' })));
  assert.equal((await pings(64)).json.length, 64);
  assert.equal((await pings(65)).status, 400);

  for (const [size, pattern] of [[64 * KIB, /^e+$/], [64 * KIB + 1, /result is malformed/]]) {
    const pending = post(mcpCall('read_file', { path: 'a' }));
    buyer.emit('mcp:result', { id: (await buyer.take('mcp:call')).id, success: false, error: 'e'.repeat(size) });
    assert.match((await pending).json.result.content[0].text, pattern);
  }
});

test('an agent is told of 10,000 exclusions, or 1 MiB of them', async (t) => {
  const relay = await start(t);
  const told = async (excludedFiles) => {
    const session = await relay.create();
    const buyer = await relay.join({ type: 'buyer', uid: session.jailboxUid });
    buyer.emit('jailbox:pre_scan_done', { excludedFiles });
    await buyer.status('active');
    return (await (await relay.agent(session)).take('jailbox:exclusions')).excludedFiles.length;
  };
  assert.equal(await told(range(10_001).map(String)), 10_000);
  const kib = await told(range(1100).map((i) => `${i}`.padEnd(KIB, 'x')));
  assert.ok(kib > 1000 && kib <= 1024, `${kib}`);
});

test('the controller goes on after 8 MiB of answers have piled up', async (t) => {
  const relay = await start(t);
  const session = await relay.create();
  const buyer = await relay.join({ type: 'buyer', uid: session.jailboxUid });
  buyer.emit('jailbox:pre_scan_done', { excludedFiles: range(250).map((i) => `${i}`.padEnd(4000, 'x')) });
  await buyer.status('active');
  const tokens = await Promise.all(range(12).map(() => relay.connectToken(session)));
  const agents = tokens.map(() => new Raw(t, relay, UPGRADE));
  for (const agent of agents) await agent.expect('maxPayload');
  relay.program.child.kill('SIGSTOP');
  for (const [i, token] of tokens.entries())
    await agents[i].send(frame(`40/jailbox,${JSON.stringify({ type: 'agent', token })}`));
  await relay.rest('GET', '/v1/health');
  relay.program.child.kill('SIGCONT');
  for (const agent of agents) await agent.expect('"active"');
  await new Raw(t, relay, 'GET /v1/key HTTP/1.1\r\nHost: relay\r\n\r\n').expect(relay.publicKey);
});

test("a log's last line is attested up to 16 KiB", async (t) => {
  const relay = await start(t);
  const { publicKey, privateKey } = crypto.generateKeyPairSync('ed25519');
  const signed = (size) => {
    const text = 'x'.repeat(size - '{"text":"","signature":""}'.length - 88);
    return { text, signature: crypto.sign(null, Buffer.from(JSON.stringify({ text })), privateKey).toString('base64') };
  };
  for (const [size, attested] of [[16 * KIB, true], [16 * KIB + 1, false]]) {
    const { buyer } = await relay.pair();
    const line = signed(size);
    buyer.emit('jailbox:session_key', { publicKey: publicKey.export({ type: 'spki', format: 'pem' }) });
    buyer.emit('jailbox:audit_log', { entries: [line] });
    buyer.emit('jailbox:accept');
    const { logHash } = JSON.parse((await buyer.take('jailbox:attestation')).attestation);
    assert.equal(logHash, attested ? sha256(JSON.stringify(line)) : null);
  }
});

test("a session's latest 32 connect tokens are good, and its agent's own", async (t) => {
  const relay = await start(t);
  const { session, buyer, agent } = await relay.pair();
  const tokens = [];
  while (tokens.length < 33) tokens.push(await relay.connectToken(session));
  agent.cut();
  await buyer.take('jailbox:agent_disconnected');
  await relay.join(agent.socket.auth);
  assert.equal(await relay.party({ type: 'agent', token: tokens[0] }).admitted, 'Authentication failed');
  await relay.join({ type: 'agent', token: tokens[1] });
});

test('results of unknown calls count only after a restart, and only 8,192', async (t) => {
  const relay = await start(t);
  const { session, buyer } = await relay.rawPair(t);
  const counted = async (raw, count) => {
    for (const i of range(count)) raw.emit(...success(`${i}`, { operation: 'read' }));
    raw.emit('jailbox:pre_scan_done', {});
    await raw.expect('already completed');
    return (await relay.describe(session)).counts.reads;
  };
  assert.equal(await counted(buyer, 1), 0);
  await relay.restart();
  assert.equal(await counted(await Raw.join(t, relay, { type: 'buyer', uid: session.jailboxUid }), 8200), 8192);
});

test('50,000 sessions may be open', { skip: !which('sqlite3') && 'sqlite3 is not installed' }, async (t) => {
  const relay = await start(t);
  const first = await relay.create();
  execFileSync('sqlite3', [path.join(relay.state, 'relay.db'),
    `WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT 49998)
     INSERT INTO sessions (id, job, status, created, ended) SELECT n, n, status, created, 0 FROM numbers, sessions`]);
  await relay.restart();
  await relay.create();
  const { status, error } = await relay.rest('POST', '/v1/jailbox/more/token');
  assert.deepEqual([status, error.code], [503, 'RELAY_FULL']);
  await relay.rest('POST', `/v1/jailbox/${first.job}/abort`);
  await relay.create();
});

test('with no connection to spare, the oldest stranger goes, and never a party', async (t) => {
  const withFiles = (count) => ({ through: ['/bin/sh', '-c', `ulimit -n ${count} && exec "$@"`, 'sh'] });
  await assert.rejects(start(t, withFiles(63)), /too few open files.*ulimit -Hn/);

  // The front keeps 32 descriptors back, which leaves 32 for connections.
  const relay = await start(t, withFiles(64));
  const pair = await relay.pair();
  const connect = async (bytes) => {
    const raw = new Raw(t, relay, bytes);
    await raw.expect('HTTP/1.1');
    return raw;
  };
  const strangers = [];
  while (strangers.length < 30) strangers.push(await connect(`${HEALTH}\r\n`));
  for (const [i, oldest] of strangers.entries()) {
    assert.ok(strangers.slice(i).every(({ open }) => open));
    await connect(mcpHead(pair.session, 100, 'Expect: 100-continue\r\n'));
    await oldest.closed();
  }
  assert.equal(await new Raw(t, relay, `${HEALTH}\r\n`).closed(), '');
  await works(pair);
});

test('above 768 MiB of buffers, strangers go first, and then the largest', async (t) => {
  const relay = await start(t);
  const pair = await relay.pair();
  const strangers = range(8).map(() => new Raw(t, relay, `${HEALTH}X: ${'x'.repeat(30 * KIB)}`));
  let sent = 0;
  const upload = async (size) => {
    const raw = new Raw(t, relay, mcpHead(pair.session, 64 * MIB));
    await raw.send(PADDING.subarray(0, size));
    sent += size;
    return raw;
  };
  const largest = await upload(63 * MIB);
  const others = [];
  while (largest.open) {
    // A buffer may have room for up to twice what it holds.
    assert.ok(sent > 384 * MIB || strangers.every(({ open }) => open));
    assert.ok(sent < 850 * MIB);
    others.push(await upload(20 * MIB));
  }
  await relay.roundTrip();
  assert.ok(strangers.every(({ open }) => !open), 'an admitted connection was closed before the strangers');
  assert.ok(others.every(({ open }) => open));
  await works(pair);
});

test('above 512 MiB of calls in all sessions, only small ones are taken', async (t) => {
  const relay = await start(t);
  const post = async (size) => {
    const { session, buyer } = await relay.rawPair(t);
    const { parts, length } = padded(mcpCall('write_file', { path: 'a', content: 'PADDING' }), size);
    const client = new Raw(t, relay, mcpHead(session, length));
    buyer.dropPadding();
    for (const part of parts) await client.send(part);
    await until(() => buyer.heard.endsWith('"}}]') || client.heard.endsWith('}\n'));
    return { session, refusal: client.heard };
  };
  const taken = [];
  for (const i of range(16)) taken.push(await post(32 * MIB - (i === 0 ? 20 * KIB : 0)));
  assert.deepEqual(taken.filter(({ refusal }) => refusal), []);
  assert.equal((await post(31 * KIB)).refusal, '');
  assert.match((await post(33 * KIB)).refusal, /the relay is busy/);
  await relay.rest('POST', `/v1/jailbox/${taken[0].session.job}/abort`);
  assert.equal((await post(MIB)).refusal, '');
});

test('with 16 MiB of records waiting for the controller, calls and requests are refused', async (t) => {
  const relay = await start(t);
  const { session, buyer, agent } = await relay.rawPair(t);
  const metadata = { path: 'p'.repeat(4000) };
  let answered = 0;
  relay.program.child.kill('SIGSTOP');
  for (;;) {
    const ids = range(250).map((i) => `${answered + i}`);
    for (const id of ids) agent.emit(...read(id));
    await until(() => buyer.heard.includes(`"${ids.at(-1)}"`) || agent.heard.includes('the relay is busy'));
    if (agent.heard.includes('the relay is busy')) break;
    for (const id of ids) buyer.emit('mcp:result', { id, success: true, metadata });
    await agent.expect(`"${ids.at(-1)}"`);
    answered += ids.length;
    assert.ok(answered < 6000);
  }
  assert.ok(answered >= 4000);
  assert.equal((await relay.rest('GET', '/v1/key')).status, 503);

  relay.program.child.kill('SIGCONT');
  await until(async () => (await relay.describe(session))?.counts.reads === answered);
  agent.emit(...read('again'));
  await buyer.expect('"again"');
});
