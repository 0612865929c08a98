// jbx-audit export, and what a third party can do with its file.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';

import { draft, makeDraft } from '../lib/draft.mjs';
import { Host } from '../lib/jailbox.mjs';

const fixture = (name) => path.resolve(path.dirname(new URL(import.meta.url).pathname), '../fixtures', name);

async function audit(host, args, status, pattern) {
  const result = await host.run('jbx-audit', args);
  assert.match(result.output, pattern);
  assert.equal(result.status, status, result.output);
  return result.stdout;
}

test('an export proves a session to a stranger, and holds contents only on request', async (t) => {
  const [host, stranger] = [new Host(t, { 'a.txt': 'private\n' }), new Host(t)];
  const session = await host.session(['--write', '--standard']);
  await (await host.agent()).ok('write_file', { path: 'a.txt', content: 'new\n' });
  const [live, proof, full, bad] = ['live', 'proof', 'full', 'bad'].map((name) => `${host.root}/${name}`);
  await audit(host, ['export', live], 0, /unsealed/);
  await session.end();
  const key = ['--key', (await audit(host, ['key'], 0, /=/)).trim()];
  const id = path.basename(host.sessions()[0]);

  await audit(host, ['export', proof], 0, /no contents/);
  await audit(host, ['export', '--contents', id, full], 0, /To check it/);
  await audit(host, ['export', proof], 2, /exists/);
  await audit(host, ['export', id], 2, /name the file/);
  const text = fs.readFileSync(proof, 'utf8');
  assert.equal(await audit(host, ['export', full, '-'], 0, /Exported/), text);
  assert.doesNotMatch(text, /private/);

  await audit(stranger, ['verify', ...key, live], 3, /unsealed/);
  await audit(stranger, ['verify', ...key, proof], 0, /true to the log\n(.*\n)* +filesWritten=1\n(.*\n)* +mode=standard\n/);
  assert.equal(await audit(stranger, ['show', ...key, proof], 0, /a\.txt/), await audit(host, ['show'], 0, /seal/));
  const piped = await stranger.run('/bin/sh', ['-c', 'cat "$1" | "$0" verify /dev/stdin', `${stranger.bindir}/jbx-audit`, proof]);
  assert.match(piped.stderr, /save it to a file/);
  await audit(stranger, ['diff', ...key, proof], 2, /--contents/);
  await audit(stranger, ['diff', ...key, full], 0, /^-private\n\+new$/m);

  for (const [altered, status, says] of [[text.replace('a.txt', 'b.txt'), 1, /audit\.log in .*altered/],
    [text.replace('"filesWritten":1', '"filesWritten":0'), 1, /attestation\.json in .*altered/],
    [text.slice(0, -200), 2, /cut short/], [`${text}Approved by the bank.\n`, 2, /follows its end/],
    [text.replaceAll('\n', '\r\n'), 2, /line endings/], [text.replace('export 1', 'export 2'), 2, /later Jailbox/],
    [text.replace(/end\n$/, 'audit.log 0\nend\n'), 2, /damaged/], ['jailbox-export 1\nend\n', 2, /no log/],
    [text.replace(/end\n$/, 'note 9\nApproved\nend\n'), 0, /^unchecked +note, which nothing/m]]) {
    fs.writeFileSync(bad, altered);
    await audit(stranger, ['verify', ...key, bad], status, says);
  }
});

test('the export of an applied draft has the log of its box', async (t) => {
  const [host, stranger] = [new Host(t, { 'a.txt': 'one\n' }), new Host(t)];
  await makeDraft(host, 'echo two >a.txt');
  const box = path.basename(host.sessions()[0]);
  await draft(host, ['apply']);
  const proof = `${host.root}/proof`;
  await audit(host, ['export', proof], 0, /Exported/);

  await audit(stranger, ['verify', proof], 0, new RegExp(`box log +${box} is as it was`));
  await audit(stranger, ['show', '--box', box, proof], 0, /transport=box/);
  fs.writeFileSync(proof, fs.readFileSync(proof, 'utf8').replace('"network":false', '"network":true '));
  await audit(stranger, ['verify', proof], 1, /ALTERED/);
});

test('version 1 opens, with both attestations', async (t) => {
  const host = new Host(t);
  await audit(host, ['verify', fixture('export-1')], 0,
    /attestation +intact, and true to the log[^]*relay +its attestation is intact, and true to the log[^]*sessionId=0812/);
  assert.equal(await audit(host, ['export', fixture('relay-1/session'), '-'], 0, /Exported/),
    fs.readFileSync(fixture('export-1'), 'utf8'));
});
