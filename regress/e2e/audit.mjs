// jbx-audit, on the logs of real sessions and on altered copies of them.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import crypto from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';

import { runBox } from '../lib/box.mjs';
import { Host, seeded, snapshot, until } from '../lib/jailbox.mjs';
import { certified, checkAttestation, count, sha256, verifyLog } from '../lib/verify.mjs';

const FILES = { 'a.txt': 'one\n', 'src/b.c': 'int b;\n', '.env': 'A=1\n' };

const audit = (host, ...args) => host.run('jbx-audit', args);
const publicKey = async (host) => (await audit(host, 'key')).stdout.trim();
const jsonLines = ({ stdout }) => stdout.split('\n').slice(0, -1).map((line) => JSON.parse(line));

function expect(result, status, pattern) {
  assert.match(result.output, pattern);
  assert.equal(result.status, status, result.output);
}

// Run `work` as the agent of a session, and return that session's directory.
async function record(host, work, ending = 'accept') {
  const session = await host.session(['--write', '--standard']);
  const agent = await host.agent();
  await work(agent);
  await agent.close();
  await (ending === 'crash' ? session.kill() : session.end(ending));
  return host.sessions().at(-1);
}

async function everyday(agent) {
  await agent.ok('read_file', { path: 'a.txt' });
  await agent.ok('list_directory', {});
  await agent.ok('search_files', { pattern: 'int' });
  await agent.fails('read_file', { path: '.env' }, /excluded/);
  await agent.fails('read_file', { path: 'missing' }, /not found/);
  await agent.ok('write_file', { path: 'src/new.c', content: 'int n;\n' });
}

function newKey() {
  const pair = crypto.generateKeyPairSync('ed25519');
  return {
    text: Buffer.from(pair.publicKey.export({ format: 'jwk' }).x, 'base64url').toString('base64'),
    sign: (message) => crypto.sign(null, message, pair.privateKey).toString('base64'),
  };
}

// The same entries as a consistent log under new keys. `claim` overrides the
// members of each entry that brings in a key.
function signAnew(entries, claim = {}) {
  const identity = newKey();
  const key = newKey();
  let prevHash = 'genesis';

  return entries.map((old, seq) => {
    const entry = { timestamp: entries[0].timestamp, ...old, seq, prevHash, signature: undefined };
    if (entry.sessionKey) {
      entry.sessionKey = key.text;
      Object.assign(entry, { identityKey: identity.text, identitySignature: identity.sign(certified(entry)) }, claim);
    }
    const body = JSON.stringify(entry);
    const line = `${body.slice(0, -1)},"signature":"${key.sign(Buffer.from(body))}"}`;
    prevHash = sha256(line);
    return `${line}\n`;
  }).join('');
}

function save(host, name, content) {
  fs.writeFileSync(path.join(host.root, name), content);
  return name;
}

// The tools that apply patches, each in its own copy of the project as it is.
function copies(host) {
  return Object.entries({ git: ['apply'], patch: ['-p1', '--batch'] }).map(([tool, args]) => {
    const cwd = path.join(host.root, tool);
    fs.cpSync(host.project, cwd, { recursive: true });
    return (input, ...more) => {
      const env = { ...host.env, GIT_CEILING_DIRECTORIES: host.root };
      const { status, stdout, stderr } = spawnSync(tool, [...args, ...more], { cwd, input, env });
      assert.equal(status, 0, `${tool}: ${stdout}${stderr}`);
      return snapshot(cwd);
    };
  });
}

const has = (tool) => spawnSync(tool, ['--version']).status === 0;
const needsTools = { skip: !(has('git') && has('patch')) && 'git or patch is not installed' };
const patchOf = (host, ...flags) =>
  spawnSync(path.join(host.bindir, 'jbx-audit'), ['diff', ...flags], { env: host.env, maxBuffer: 1 << 24 }).stdout;

// git applies its own idea of modes, under the umask.
process.umask(0o022);

test('an accepted session convinces both verifiers, and a third party', async (t) => {
  const host = new Host(t, FILES, { unprivileged: true });
  const dir = await record(host, everyday);
  const key = await publicKey(host);
  const [bytes, attestation] = ['audit.log', 'attestation.json'].map((name) => fs.readFileSync(path.join(dir, name)));

  const log = verifyLog(bytes, key);
  assert.equal(log.verdict, 'sealed', log.why);
  assert.deepEqual(log.entries.at(-1).counts, count(log.entries));
  checkAttestation(attestation, log);
  const { filesRead, filesWritten, commandsRun, operationsBlocked } = JSON.parse(attestation);
  assert.deepEqual([filesRead, filesWritten, commandsRun, operationsBlocked], [1, 1, 5, 1]);
  expect(await audit(host, 'verify'), 0, /sealed \(accepted\)[^]*true to the log[^]*\(yours\)/);
  assert.equal((await audit(host, 'attest')).stdout, attestation.toString());

  const judge = new Host(t);
  save(judge, 'log', bytes);
  save(judge, 'proof', attestation.toString().replace('\n', '\r\n'));
  save(judge, 'key', `\ufeff${key}\r\n`);
  expect(await audit(judge, 'verify', 'log'), 0, /unchecked: use --key/);
  expect(await audit(judge, 'verify', '--key', key, 'log'), 0, /as given/);
  expect(await audit(judge, 'verify', '--key', 'key', 'proof', 'log'), 0, /true to the log/);
  expect(await audit(judge, 'verify', '--key', 'key', 'proof'), 0, /not compared/);
  expect(await judge.run('jbx-audit', ['verify', '-'], { input: bytes }), 0, /sealed/);
  expect(await audit(judge, 'verify', '--key', newKey().text, 'proof'), 1, /signed under identity/);
  assert.ok(!fs.existsSync(judge.state));

  save(judge, 'boast', attestation.toString().replace('"operationsBlocked":1', '"operationsBlocked":0'));
  expect(await audit(judge, 'verify', 'boast'), 1, /signature does not match/);
  save(judge, 'other', fs.readFileSync(path.join(await record(host, everyday), 'audit.log')));
  expect(await audit(judge, 'verify', 'other', 'proof'), 1, /does not match the log/);
});

test('both verifiers name the same first bad line', async (t) => {
  const host = new Host(t, FILES);
  const bytes = fs.readFileSync(path.join(await record(host, everyday), 'audit.log'));
  const key = await publicKey(host);
  const random = seeded(11);

  for (let round = 0; round < 40; round++) {
    const copy = Buffer.from(bytes);
    const at = random(copy.length - 1);
    const line = bytes.toString('latin1', 0, at).split('\n').length;
    copy[at] ^= 1 << random(8);
    assert.equal(verifyLog(copy, key).line, line);
    expect(await audit(host, 'verify', save(host, 'log', copy)), 1, new RegExp(`altered: line ${line}:`));
  }

  const cut = bytes.subarray(0, -10);
  assert.equal(verifyLog(cut, key).verdict, 'unsealed');
  expect(await audit(host, 'verify', save(host, 'log', cut)), 3, /unsealed[^]*torn/);
  expect(await audit(host, 'verify', save(host, 'log', `{"a":[${'{},'.repeat(1e6)}0]}\n`)), 1, /too many values/);
  expect(await audit(host, 'verify', save(host, 'log', `${bytes}\n`)), 1, /after the seal/);
  expect(await audit(host, 'verify', save(host, 'log', `${bytes}`.replaceAll('\n', '\r\n'))), 1, /CRLF/);

  save(host, 'log', `${bytes}`.replace('"excluded"', '"ok"'));
  const shown = await audit(host, 'show', 'log');
  assert.equal(shown.status, 1);
  assert.match(shown.stdout, /a\.txt/);
  assert.doesNotMatch(shown.stdout, /\.env|new\.c/);
  const patch = await audit(host, 'diff', 'log');
  assert.deepEqual([patch.status, patch.stdout], [1, '']);
});

test('a log signed anew fails against --key and the local identity', async (t) => {
  const host = new Host(t, FILES);
  const first = await record(host, everyday, 'abort');
  const dir = await record(host, everyday, 'abort');
  const file = path.join(dir, 'audit.log');
  const key = await publicKey(host);
  const entries = host.log().filter(({ blocked }) => !blocked);
  expect(await audit(host, 'attest'), 1, /aborted/);

  const forged = signAnew(entries);
  assert.equal(await host.verify(save(host, 'log', forged)), 0);
  expect(await audit(host, 'verify', '--key', key, 'log'), 1, /line 1: it is signed under identity/);
  assert.equal(verifyLog(Buffer.from(forged), key).line, 1);
  fs.writeFileSync(file, forged);
  for (const operands of [[], [path.basename(dir)], [dir], [file]])
    expect(await audit(host, 'verify', ...operands), 1, /signed under identity/);

  fs.writeFileSync(file, signAnew(entries, { identityKey: key }));
  expect(await audit(host, 'verify'), 1, /did not certify/);
  fs.copyFileSync(path.join(first, 'audit.log'), file);
  expect(await audit(host, 'verify'), 1, /belongs to session/);
  expect(await audit(host, 'verify', save(host, 'log', signAnew(entries, { version: 2 }))), 2, /later Jailbox/);
});

test('a planted file does not stand in for a session', async (t) => {
  const host = new Host(t, FILES);
  const id = path.basename(await record(host, everyday, 'abort'));
  const forged = signAnew(host.log().filter(({ blocked }) => !blocked));
  const show = (operand) => host.run('jbx-audit', ['show', operand], { cwd: host.project });
  host.write(`${id}/audit.log`, forged);
  host.write(id.slice(0, 13), forged);

  for (const name of [id, id.slice(0, 13)]) {
    expect(await show(name), 0, /BLOCKED/);
    assert.match((await show(`./${name}`)).stdout, /^(?![^]*BLOCKED)[^]*a\.txt/);
  }
});

test('a cut log and an unchecked identity get a warning', async (t) => {
  const host = new Host(t, FILES);
  fs.cpSync(await record(host, everyday), path.join(host.root, 'copy'), { recursive: true });
  const key = await publicKey(host);
  const warnings = async (...args) => (await audit(host, ...args)).stderr;

  for (const command of ['attest', 'diff', 'show']) {
    assert.equal(await warnings(command), '');
    assert.equal(await warnings(command, '--key', key, 'copy'), '');
    assert.match(await warnings(command, 'copy'), /^jbx-audit: identity .* is unchecked.*--key\n$/);
  }
  save(host, 'copy/audit.log', fs.readFileSync(path.join(host.root, 'copy/audit.log')).subarray(0, -10));
  for (const command of ['diff', 'show'])
    assert.match(await warnings(command, '--key', key, 'copy'), /^jbx-audit: the log is unsealed.*\n$/);
});

test('a crashed log cannot be continued under another identity', async (t) => {
  const host = new Host(t, FILES);
  const bytes = fs.readFileSync(path.join(await record(host, everyday, 'crash'), 'audit.log'));
  const { entries, head } = verifyLog(bytes, await publicKey(host));
  assert.equal(await host.verify(), 3);

  const claim = { operation: 'restart', seq: entries.length, prevHash: head };
  save(host, 'log', bytes + signAnew([entries[0]], claim));
  expect(await audit(host, 'verify', 'log'), 1, new RegExp(`line ${entries.length + 1}: it is signed under`));
});

test('show filters, and keeps untrusted text harmless', async (t) => {
  const host = new Host(t, FILES);
  await record(host, async (agent) => {
    await everyday(agent);
    await agent.ok('move_file', { source: 'a.txt', destination: 'src/a.txt' });
  });
  const shown = async (...flags) =>
    jsonLines(await audit(host, 'show', '--json', ...flags)).map((entry) => `${entry.operation} ${entry.path}`);

  assert.deepEqual(jsonLines(await audit(host, 'show', '--json')), host.log());
  assert.deepEqual(await shown('--blocked'), ['read .env']);
  assert.deepEqual(await shown('--path', './src/'), ['intent src/new.c', 'write src/new.c', 'intent a.txt', 'write a.txt']);
  assert.deepEqual(await shown('--path', 'sr', '--path', 'missing'), ['read missing']);
  expect(await audit(host, 'show'), 0, /read +BLOCKED +\.env .*excluded[^]*move a\.txt to src\/a\.txt/);

  const nasty = '\x1b[2J\r\n\x7f\x9b\u202e';
  const entries = [host.log()[0], { operation: `teleport${nasty}`, [nasty]: [{ to: nasty }], changes: nasty },
    { operation: 'read', path: { base64: 'Y2Fm6Q==' }, status: nasty }, { operation: 'seal', ending: nasty }];
  save(host, 'log', signAnew(entries));
  for (const args of [['show'], ['show', '--json'], ['verify'], ['attest']])
    assert.match((await audit(host, ...args, 'log')).output, /^[\n -~]+$/);
  expect(await audit(host, 'show', 'log'), 0, /teleport\\x1b.*to="\\x1b\[2J\\x0d\\x0a.*\n.*caf\\xe9/);
});

test('diff applies with git and with patch', needsTools, async (t) => {
  const odd = ['with space.txt', 'caf\u00e9', 'quo"te\\', 'tab\there', '-dash'];
  // From 2.8, GNU patch makes no file whose name holds a newline.
  if (/patch 2\.[0-7]\b/.test(spawnSync('patch', ['--version']).stdout)) odd.push('new\nline');
  const long = Array.from({ length: 200 }, (_, n) => `line ${n}\n`).join('');
  const host = new Host(t, { long, crlf: 'a\r\nb\r\nc\r\n', bare: 'a\nb', ended: 'a\n', gone: 'x\n', emptied: 'x\n',
    'was empty': '', filled: '', same: 'same\n', 'dir/one': '1\n', 'dir/sub/two words': '2\n', 'dir/blob': '\0\x01',
    latin: Buffer.from('caf\xe9\n', 'latin1'), ...Object.fromEntries(odd.map((name) => [name, `${name}\n`])) });
  for (const name of ['run', 'demoted', 'dropped']) host.write(name, `#!/bin/sh\n# ${name}\n`, 0o755);
  const appliers = copies(host);

  await record(host, async (agent) => {
    const write = (name, content) => agent.ok('write_file', { path: name, content });
    await write('long', long.replace('line 5\n', '').replace('line 150\n', '-- x\n++ y\n'));
    await write('crlf', 'a\r\nB\r\nc\r\n');
    await write('bare', 'a\nb\n');
    await write('ended', 'a');
    await write('emptied', '');
    await write('filled', 'now\n');
    await write('latin', 'th\u00e9\n');
    await write('run', '#!/bin/sh\ntrue\n');
    for (const content of ['other\n', 'same\n']) await write('same', content);
    for (const name of odd) await write(name, 'changed\n');
    await write('fleeting', 'x');
    await agent.ok('move_file', { source: 'dir', destination: 'new/place' });
    await write('new/place/one', 'moved and changed\n');
    for (const name of ['gone', 'was empty', 'fleeting', 'demoted', 'dropped']) await agent.ok('delete_file', { path: name });
    await write('demoted', '#!/bin/sh\n# demoted\n');
    for (const name of ['new/empty one', 'new/empty']) await write(name, '');
  });

  const patch = patchOf(host);
  assert.doesNotMatch(`${patch}`, /fleeting|a\/same/);
  assert.match(`${patch}`, /rename from dir\/blob/);
  for (const apply of appliers) assert.deepEqual(apply(patch), snapshot(host.project));
});

test('diff carries binary files', needsTools, async (t) => {
  const random = seeded(3);
  const noise = (length) => Buffer.from(Array.from({ length }, (_, at) => (at ? random(256) : 0)));
  const host = new Host(t, { changed: noise(100), gone: noise(1), 'to text': noise(60) });
  const before = snapshot(host.project);
  const [git, patch] = copies(host);

  await record(host, async (agent) => {
    for (const [name, length] of [['changed', 140_000], ['new', 65_535]])
      await agent.ok('write_file', { path: name, content: noise(length).toString('base64'), encoding: 'base64' });
    await agent.ok('write_file', { path: 'to text', content: '' });
    await agent.ok('delete_file', { path: 'gone' });
  });
  assert.match(`${patchOf(host)}`, /^[\n -~]+$/);
  assert.deepEqual(git(patchOf(host)), snapshot(host.project));
  assert.deepEqual(git(patchOf(host), '--reverse'), before);
  assert.deepEqual(patch(patchOf(host, '--text')), snapshot(host.project));
});

test('diff says what it cannot tell, and escapes only for a terminal', async (t) => {
  const host = new Host(t, FILES);
  const dir = await record(host, async (agent) => {
    await agent.ok('write_file', { path: 'a.txt', content: 'two\n' });
    host.write('a.txt', 'mine\n');
    await agent.ok('write_file', { path: 'a.txt', content: 'red \x1b[31m\n' });
    await agent.ok('create_directory', { path: 'hollow' });
    await agent.ok('delete_file', { path: 'src/b.c' });
    await agent.ok('write_file', { path: 'src/b.c/inside', content: '' });
  });

  const { stdout, stderr } = await audit(host, 'diff');
  assert.match(stdout, /^-one\n\+red \x1b\[31m$/m);
  assert.match(stderr, /a\.txt was also changed outside[^]*left out hollow\/[^]*src\/b\.c changes between file and directory/);
  await t.test('at a terminal', { skip: !has('script') && 'needs script' }, () => {
    const env = { ...host.env, SHELL: '/bin/sh', AUDIT: path.join(host.bindir, 'jbx-audit') };
    assert.match(`${spawnSync('script', ['-qc', '"$AUDIT" diff', '/dev/null'], { env }).stdout}`, /\+red \\x1b\[31m/);
  });

  const entries = host.log();
  entries.find(({ operation }) => operation === 'write').changes[0].path = '../a.txt';
  expect(await audit(host, 'diff', save(host, 'log', signAnew(entries))), 1, /malformed/);
  const saved = fs.readFileSync(path.join(dir, 'contents'), 'latin1');
  fs.writeFileSync(path.join(dir, 'contents'), saved.replace('red ', 'RED '), 'latin1');
  const damaged = await audit(host, 'diff');
  expect(damaged, 1, /no patch can be made for a\.txt: .*damaged/);
  assert.equal(damaged.stdout, '');
  fs.rmSync(path.join(dir, 'contents'));
  expect(await audit(host, 'diff'), 2, /needs the session's contents/);
});

test('list shows every state, and prune spares the young and the live', async (t) => {
  const host = new Host(t, FILES);
  expect(await audit(host, 'list'), 0, /no sessions yet/);
  expect(await audit(host, 'prune'), 0, /no sessions yet/);
  await record(host, everyday);
  await record(host, everyday, 'crash');
  await record(host, everyday, 'abort');
  const session = await host.session();
  const dirs = host.sessions();

  assert.deepEqual(jsonLines(await audit(host, 'list', '--json')).map((row) => [row.session, row.state]),
    ['accepted', 'unsealed', 'aborted', 'live'].map((state, n) => [path.basename(dirs[n]), state]));
  expect(await audit(host, 'list'), 0, /accepted +standard +1 +1 +1 \/.*project\n/);

  const old = Date.now() / 1000 - 40 * 86400;
  for (const n of [0, 1, 3]) fs.utimesSync(path.join(dirs[n], 'audit.log'), old, old);
  expect(await audit(host, 'prune'), 0, /Deleted 0 of 4/);
  expect(await audit(host, 'prune', '--older-than', '30'), 2, /such as 30d/);
  expect(await audit(host, 'prune', '--older-than', '30d', '--dry-run'), 0, /Would delete 2 of 4/);
  assert.deepEqual(host.sessions(), dirs);
  expect(await audit(host, 'prune', '--older-than', '30d'), 0, /which is live/);
  assert.deepEqual(host.sessions(), dirs.slice(2));
  assert.equal(await session.end(), 0);
});

test('the files of version 1 still open', async (t) => {
  const host = new Host(t);
  fs.cpSync(path.join(process.env.JBX_SRCDIR, 'regress/fixtures/state-1'), host.state, { recursive: true });
  for (const dir of [host.state, path.join(host.state, 'sessions'), ...host.sessions()]) fs.chmodSync(dir, 0o700);
  const [log, attestation] = ['audit.log', 'attestation.json'].map((name) => fs.readFileSync(path.join(host.sessions()[0], name)));

  // The identity is a published one: the first test vector of RFC 8032.
  const key = Buffer.from('d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a', 'hex').toString('base64');
  assert.equal(await publicKey(host), key);
  checkAttestation(attestation, verifyLog(log, key));
  expect(await audit(host, 'verify'), 0, /sealed[^]*true to the log/);
  expect(await audit(host, 'show'), 0, /BLOCKED[^]*restart[^]*torn=/);
  expect(await audit(host, 'diff'), 0, /^-one\n\+two\n[^]*rename to src\/c\.c/m);
});

test('it is confined before the first byte of a log arrives', async (t) => {
  const host = new Host(t);
  const filters = (pid) => Number(/^Seccomp_filters:\s*(\d+)/m.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);

  for (const command of ['attest', 'diff', 'show', 'verify']) {
    const program = host.start('jbx-audit', [command, '-']);
    await until(() => filters(program.pid) > filters('self'));
    program.child.stdin.end('not a log\n');
    assert.equal(await program.exited, 1);
    assert.match(program.stderr, /line 1: it is not a JSON object/);
  }
});

test('a mistake gets one line and status 2', async (t) => {
  const host = new Host(t);
  const mistakes = [[[], /name a command/], [['frob'], /unknown command/], [['verify'], /no sessions yet/],
    [['verify', 'missing'], /cannot open missing/], [['verify', 'project'], /audit\.log/], [['show', '--frob'], /unknown flag/],
    [['verify', '--key', 'short', '-'], /--key takes/], [['verify', '-', '-'], /one too many/], [['key', 'x'], /no operand/]];

  for (const [args, pattern] of mistakes) {
    const result = await audit(host, ...args);
    expect(result, 2, pattern);
    assert.match(result.stderr, /^jbx-audit: .*\n$/);
  }
  for (const command of ['attest', 'diff', 'key', 'list', 'prune', 'show', 'verify'])
    expect(await audit(host, command, '--help'), 0, new RegExp(`^usage: jbx-audit ${command}`));
});

test('each command defaults to the latest session that it can answer for', async (t) => {
  const host = new Host(t, FILES);
  const accepted = path.basename(await record(host, everyday));
  await host.run('jailbox', ['mcp', host.project]);
  await runBox(host, [], 'true');

  expect(await audit(host, 'diff'), 0, /^\+int n;$/m);
  expect(await audit(host, 'attest'), 0, new RegExp(`taking session ${accepted}, since no later one was accepted`));
  expect(await audit(host, 'show'), 0, /transport=box/);
  expect(await audit(host, 'diff', path.basename(host.sessions().at(-1))), 0, /no net change/);

  await runBox(host, ['--write'], 'rm a.txt');
  expect(await audit(host, 'diff'), 1, /writes were not recorded/);
});

test('inside a project, only its own sessions are defaults', async (t) => {
  const host = new Host(t, FILES);
  const other = path.join(host.root, 'other');
  fs.mkdirSync(other);
  await host.run('jailbox', ['mcp', other]);
  await record(host, everyday);

  expect(await host.run('jbx-audit', ['diff'], { cwd: other }), 0, /no net change/);
  expect(await host.run('jbx-audit', ['attest'], { cwd: other }), 1, /only an accepted one/);
  for (const cwd of [host.path('src'), host.root])
    expect(await host.run('jbx-audit', ['diff'], { cwd }), 0, /^\+int n;$/m);
});
