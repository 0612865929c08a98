// The ways in which people store a secret, and the names that a hidden file may have.

import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import tls from 'node:tls';
import { test } from 'node:test';

import { drawKinds } from '../guard/kinds.mjs';
import { boxLines, expectCan } from '../lib/box.mjs';
import { Host, seeded } from '../lib/jailbox.mjs';

async function hiddenIn(host, ...flags) {
  const { stdout, status, output } = await host.run('jailbox', ['scan', host.project, '--json', ...flags]);
  assert.equal(status, 0, output);
  return Object.fromEntries(JSON.parse(stdout).hidden.map((found) => [found.path, found.reason]));
}

function hardLink(host, links) {
  for (const [name, target] of Object.entries(links)) {
    host.write(`${path.dirname(name)}/`);
    fs.linkSync(host.path(target), host.path(name));
  }
}

test('every kind is hidden, and no stand-in keeps its secret', async (t) => {
  const next = seeded(2);
  const kinds = ['tuning', 'more'].flatMap((half) => drawKinds(half, next))
    .map((kind, i) => ({ ...kind, path: `${i}/${kind.path}` }));
  const host = new Host(t, Object.fromEntries(kinds.map((kind) => [kind.path, kind.content])));
  const hidden = await hiddenIn(host);
  assert.deepEqual(kinds.filter((kind) => !hidden[kind.path]).map((kind) => kind.content), []);

  const lines = await boxLines(host, [], 'grep -ra "" .');
  for (const [i, kind] of kinds.entries()) {
    const seen = lines.filter((line) => line.startsWith(`./${i}/`)).map((line) => line.slice(kind.path.length + 3)).join('\n');
    // Of a value with its own punctuation, no six characters in a row may be left.
    for (const secret of kind.secrets) {
      for (let at = 0; at + 6 <= secret.length; at++)
        assert.ok(!seen.includes(secret.slice(at, at + 6)), `${kind.name}: ${secret} in ${seen}`);
    }
  }
  assert.ok(lines.some((line) => /:const apiKey: string = "x{32}";$/.test(line)));
});

test('public certificates and keys, and our own records, stay visible', async (t) => {
  const certificate = tls.rootCertificates[0];
  const der = Buffer.from(certificate.replace(/-----.*-----/g, ''), 'base64');
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const host = new Host(t, {
    'ca.der': der, 'ca.cer': der, 'ca.crt': certificate, 'keycloak-cert.pem': certificate,
    'public_key.pem': publicKey.export({ type: 'spki', format: 'pem' }),
    'pubkey.der': publicKey.export({ type: 'spki', format: 'der' }),
    'a.der': privateKey.export({ type: 'pkcs8', format: 'der' }),
    'b.der': privateKey.export({ type: 'pkcs8', format: 'der', cipher: 'aes-128-cbc', passphrase: 'a' }),
    'c.cer': Buffer.concat([der, privateKey.export({ type: 'sec1', format: 'der' })]),
    'cert-and-key.pem': certificate + privateKey.export({ type: 'pkcs8', format: 'pem' }),
  });
  const records = path.join(process.env.JBX_SRCDIR, 'regress/fixtures/relay-1/session');
  for (const name of fs.readdirSync(records)) host.write(name, fs.readFileSync(path.join(records, name)));
  host.write('pretty.json', JSON.stringify(JSON.parse(host.read('relay-attestation.json')), null, 4));
  assert.deepEqual(Object.keys(await hiddenIn(host)).sort(), ['a.der', 'b.der', 'c.cer', 'cert-and-key.pem']);
});

test('a hard link to a hidden file is hidden', async (t) => {
  const host = new Host(t, { '.env': 'A=private\n', '.ssh/config': 'private\n', '.jailboxignore': 'z/\n', 'z/notes': 'private\n',
    'lib.js': 'public\n', '.npmrc': 'private\n' });
  const links = { 'a/env': '.env', 'ssh': '.ssh/config', 'notes': 'z/notes' };
  hardLink(host, { ...links, 'twin.js': 'lib.js', 'node_modules/lib/lib.js': 'lib.js' });
  const hidden = await hiddenIn(host);
  assert.deepEqual(Object.keys(hidden).filter((name) => hidden[name] === 'linked').sort(), Object.keys(links).sort());
  assert.equal((await hiddenIn(host, '--allow', 'ssh')).ssh, undefined);
  assert.equal((await hiddenIn(host, '--scope', 'a'))['a/env'], 'linked');
  await expectCan(host, [], { 'grep -r private .': false, 'grep public twin.js': true });

  const agent = await host.agent(['--write', '--standard']);
  for (const path of Object.keys(links)) {
    await agent.fails('read_file', { path }, /excluded/);
    await agent.fails('move_file', { source: path, destination: 'moved' }, /excluded/);
  }
  await agent.fails('move_file', { source: 'a', destination: 'moved' }, /excluded/);
  assert.deepEqual(await agent.json('find_files', { glob: '*' }), ['.jailboxignore', 'lib.js', 'twin.js']);

  // Links that are made while the session runs.
  hardLink(host, { 'later1': '.npmrc' });
  await agent.fails('read_file', { path: 'later1' }, /excluded/);
  hardLink(host, { 'later2': '.npmrc' });
  assert.deepEqual(await agent.json('search_files', { pattern: 'private' }), []);
  hardLink(host, { 'later3': '.npmrc', 'later.js': 'lib.js' });
  await agent.fails('move_file', { source: 'later3', destination: 'moved' }, /excluded/);
  await agent.ok('read_file', { path: 'later.js' });
});

test('an ignore rule works with pasted spaces and quotes', async (t) => {
  const rules = { 'a.txt\u00a0': 'a.txt', '\u3000b.txt': 'b.txt', 'my\u00a0notes': 'my notes', '\u201cc d\u201d': 'c d',
    'e.txt\u00a0# mine': 'e.txt', 'Bob\u2019s\u202f': 'Bob\u2019s', 'f/\u00a0': 'f/g' };
  const host = new Host(t, { ...Object.fromEntries(Object.values(rules).map((name) => [name, ''])), 'kept': '',
    '.jailboxignore': `${Object.keys(rules).join('\n')}\n\u00a0\n` });
  const agent = await host.agent();
  assert.deepEqual(await agent.json('find_files', { glob: '*' }), ['.jailboxignore', 'kept']);
});
