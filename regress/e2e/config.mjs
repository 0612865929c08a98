// `jailbox config`, and ~/.j41/config as people save it.

import assert from 'node:assert/strict';
import crypto from 'node:crypto';
import fs from 'node:fs';
import { test } from 'node:test';

import { Host } from '../lib/jailbox.mjs';

const fixture = fs.readFileSync(`${process.env.JBX_SRCDIR}/regress/fixtures/j41-config`, 'utf8');
const KEY = 'example-key-of-the-fixture';
const URL = 'http://127.0.0.1:3100';
const SHOWN = /sovguard_api_key +\*{8}ture\n.*\(not set\)\nsovguard_api_url +http:\/\/127.0.0.1:3100\n/;

// `config` opens no connection, so the default URL may show through.
function begin(t, content) {
  const host = new Host(t);
  const file = `${host.home}/.j41/config`;
  delete host.env.SOVGUARD_API_URL;
  if (content !== undefined) host.write(file, content, 0o600);
  return { host, file, config: (args, options) => host.run('jailbox', ['config', ...args], options) };
}

test('set, show and clear', async (t) => {
  const { host, file, config } = begin(t);
  assert.match((await config(['show'])).stdout, /api\.sovguard\.io\nSovGuard is off/);
  assert.equal((await config(['set', '--sovguard-key', KEY, '--sovguard-url', URL])).status, 0);
  assert.equal(host.read(file), `sovguard_api_key=${KEY}\nsovguard_api_url=${URL}\n`);
  assert.equal(fs.statSync(file).mode & 0o777, 0o600);
  assert.deepEqual(fs.readdirSync(`${host.home}/.j41`), ['config']);
  assert.match((await config(['show'])).stdout, SHOWN);
  assert.match((await config(['show'], { env: { SOVGUARD_API_KEY: 'short' } })).stdout,
    /\*{8} \(from SOVGUARD_API_KEY\)/);
  assert.equal((await config(['clear'])).status, 0);
  assert.equal(host.read(file), '');
});

test('other lines, line endings and a link survive a change', async (t) => {
  const { host, file, config } = begin(t, fixture.replaceAll('\n', '\r\n'));
  fs.renameSync(file, `${host.home}/dotfile`);
  fs.symlinkSync('../dotfile', file);
  fs.chmodSync(file, 0o644);
  assert.match((await config(['show'])).stderr, /other users.*chmod 600/);
  await config(['set', '--sovguard-key', 'new', '--sovguard-url', '']);
  assert.equal(host.read(file), '# Shared with other Junction41 programs.\r\nsovguard_api_key=new\r\ntheme=dark\r\n');
  assert.equal(fs.statSync(file).mode & 0o777, 0o600);
  await config(['clear']);
  assert.equal(host.read(file), '# Shared with other Junction41 programs.\r\ntheme=dark\r\n');
  assert.ok(fs.lstatSync(file).isSymbolicLink());
});

test('the file is read as people save it', async (t) => {
  const { host, file, config } = begin(t);
  const bare = fixture.replace(/#.*\n/, '');
  const each = (line) => fixture.replace(/^(sovguard\w+)=(.*)$/gm, line);
  const utf16 = () => Buffer.from(`\ufeff${bare.replaceAll('\n', '\r\n')}`, 'utf16le');
  for (const content of [fixture, fixture.trim(), `\ufeff${bare}`, fixture.replaceAll('\n', '\r'),
    utf16(), utf16().swap16(), Buffer.from(`# caf\xe9\n${fixture}`, 'latin1'),
    Buffer.from(`# \x81\x8d\x8f\x90\x9d\n${bare.replace(/=(.*)/g, '=\xa0\x93$1\x94')}`, 'latin1'),
    each('  $1 \t= $2 '), each('$1="$2" # why'), each("export $1='$2'"), each('$1=“$2”\u00a0'),
    fixture.replace('sovguard_api_key', 'SOVGUARD_API_KEY'), `sovguard_api_key=old\n${fixture}`]) {
    host.write(file, content, 0o600);
    assert.match((await config(['show'])).output, SHOWN, JSON.stringify(String(content)));
  }
});

test('a slip is an error that names the line and not the key', async (t) => {
  const { host, file, config } = begin(t);
  for (const [line, why] of [[`sovguard_api_key: ${KEY}`, /NAME=VALUE/], [`sovguard_key=${KEY}`, /unknown setting/],
    [`sovguard_api_key="${KEY}`, /closing quote/], [`sovguard_api_key=${KEY} x`, /follows the value/],
    [`sovguard_encryption_key=${KEY}`, /32 bytes/], [`sovguard_api_url=https://u:${KEY}@h`, /no user/]]) {
    host.write(file, `\n${line}\n`, 0o600);
    const { status, output } = await config(['show']);
    assert.equal(status, 1);
    assert.match(output, /config, line 2: /);
    assert.match(output, why);
    assert.ok(!output.includes(KEY));
  }
  assert.equal((await host.run('jailbox', [host.project, '--yes'])).status, 1);
  assert.equal((await config(['set', '--sovguard-url', URL])).status, 0);

  host.write(file, Buffer.from(fixture, 'utf16le'));
  assert.match((await config(['show'])).stderr, /save it as UTF-8/);
});

test('set reads a pipe, and changes nothing on bad input', async (t) => {
  const { host, file, config } = begin(t);
  for (const input of [`${KEY}\r\n\r\n${URL}\r\n`, fixture]) {
    await config(['clear']);
    assert.equal((await config(['set'], { input })).status, 0);
    assert.match((await config(['show'])).stdout, SHOWN);
  }
  const saved = host.read(file);
  for (const input of ['', 'two words\n', 'key\nnot-base64\n', 'key\n\nftp://h\n', 'a\n\n\nd\n', 'x'.repeat(70_000)])
    assert.equal((await config(['set'], { input })).status, 1, input.slice(0, 20));
  assert.equal((await config(['set', '--sovguard-key', 'a\nb=c'])).status, 1);
  for (const args of [[], [KEY], ['set', KEY], ['show', '--sovguard-key', KEY]]) {
    const { status, output } = await config(args);
    assert.equal(status, 2);
    assert.ok(!output.includes(KEY));
  }
  assert.equal(host.read(file), saved);
});

const script = '/usr/bin/script';
test('at a terminal, set hides the keys', { skip: !fs.existsSync(script) && 'needs script(1)' }, async (t) => {
  const { host, file } = begin(t);
  const encryptionKey = crypto.randomBytes(32).toString('base64');
  const terminal = host.start(script, ['-qec', '"$JAILBOX" config set', '/dev/null'],
    { env: { SHELL: '/bin/sh', JAILBOX: `${host.bindir}/jailbox` } });
  for (const [prompt, answer] of [['API key', KEY], ['encryption key', encryptionKey], ['URL', URL]]) {
    await terminal.expect(`SovGuard ${prompt}`);
    terminal.type(answer);
  }
  assert.equal(await terminal.exited, 0);
  assert.deepEqual([KEY, encryptionKey, URL].map((typed) => terminal.output.includes(typed)), [false, false, true]);
  assert.equal(host.read(file),
    `sovguard_api_key=${KEY}\nsovguard_encryption_key=${encryptionKey}\nsovguard_api_url=${URL}\n`);
});
