// The buyer's own rules: .jailboxignore, `jailbox scan`, and what `allow` lifts.

import assert from 'node:assert/strict';
import crypto from 'node:crypto';
import { test } from 'node:test';

import { Host } from '../lib/jailbox.mjs';

const STANDARD = ['--write', '--standard'];
const FILES = {
  '.jailboxignore': '\ufeff*.log\r\n!keep.log\r\ndrafts/\r\n',
  'a.log': 'word\n', 'keep.log': 'word\n', 'drafts/b.txt': 'word\n',
  'src/.jailboxignore': '/notes.txt\n!c.log\n',
  'src/notes.txt': 'word\n', 'src/c.log': 'word\n', 'notes.txt': 'word\n',
};

test('.jailboxignore hides from every tool, and the agent cannot change it', async (t) => {
  const host = new Host(t, FILES);
  const agent = await host.agent(STANDARD);

  for (const path of ['a.log', 'A.LOG', 'drafts/b.txt', 'src/notes.txt', 'src/c.log']) {
    await agent.fails('read_file', { path }, /excluded/);
    await agent.fails('write_file', { path, content: '' }, /excluded/);
  }
  const hits = await agent.json('search_files', { pattern: 'word', includeIgnored: true });
  assert.deepEqual(hits.map((hit) => hit.file), ['keep.log', 'notes.txt']);

  await agent.fails('write_file', { path: '.jailboxignore', content: '' }, /blocked/);
  await agent.fails('write_file', { path: 'new/.jailboxignore', content: '!*\n' }, /blocked/);
  await agent.fails('delete_file', { path: 'src/.jailboxignore' }, /blocked/);
  await agent.fails('move_file', { source: 'src', destination: 'lib' }, /blocked|excluded/);
  for (const [name, content] of Object.entries(FILES)) assert.equal(host.read(name), content);
});

test('a .jailboxignore is read in the encodings that editors save', async (t) => {
  const utf16 = Buffer.from('\ufeffcaf\u00e9\r\n', 'utf16le');
  const saved = { le: utf16, be: Buffer.from(utf16).swap16(), latin: Buffer.from('caf\u00e9\r', 'latin1') };
  const host = new Host(t);
  for (const [dir, bytes] of Object.entries(saved)) {
    host.write(`${dir}/.jailboxignore`, bytes);
    host.write(`${dir}/caf\u00e9`, 'private\n');
  }
  const agent = await host.agent([]);

  for (const dir of Object.keys(saved)) await agent.fails('read_file', { path: `${dir}/caf\u00e9` }, /excluded/);
});

test('thousands of rules give a whole listing, and costly ones a short one that says why', async (t) => {
  const lines = (count, line) => Array.from({ length: count }, (_, i) => `${line(i)}\n`).join('');
  const host = new Host(t, {
    'many/.jailboxignore': lines(5000, (i) => `*x*q${i}*`),
    'many/xq4999': '',
    'costly/.jailboxignore': `*z\n${lines(500, () => '*x?x?x?y*')}`,
  });
  for (let i = 0; i < 2000; i++) host.write(`many/${'x'.repeat(200)}${i}`, '');
  for (let i = 0; i < 60; i++) host.write(`costly/${'x'.repeat(200)}${i}${i % 2 ? 'z' : ''}`, '');
  const session = await host.session();
  const agent = await host.agent();

  assert.equal((await agent.json('list_directory', { path: 'many' })).length, 2001);
  const { text, note } = await agent.call('list_directory', { path: 'costly' });
  assert.ok(JSON.parse(text).length < 30);
  assert.doesNotMatch(text, /\dz/);
  assert.match(note, /too much work.*fewer wildcard rules/);
  await session.expect('fewer wildcard rules');
  await agent.ok('read_file', { path: `costly/${'x'.repeat(200)}58` });
});

test('a large move between deep directories with Chinese names is not too much work', async (t) => {
  const dir = '文档/项目资料/设计说明/第二版/图片素材/归档';
  const host = new Host(t);
  for (let i = 0; i < 990; i++) host.write(`${dir}/产品设计说明图片${i}.png`, '');
  const agent = await host.agent(STANDARD);

  await agent.ok('move_file', { source: dir, destination: `旧${dir}` });
  assert.ok(host.exists(`旧${dir}/产品设计说明图片989.png`));
});

test('a .jailboxignore that cannot be used stops a session and a scan', async (t) => {
  const host = new Host(t, { '.jailboxignore': 'fine\n[unclosed\n' });

  for (const args of [[host.project, '--yes'], ['scan', host.project]]) {
    const { status, stderr } = await host.run('jailbox', args);
    assert.equal(status, 1);
    assert.match(stderr, /\.jailboxignore.*line 2/);
  }
  assert.equal(host.log('seal')[0].ending, 'failed');
});

test('scan takes the rules of a session, and gives the line of a secret', async (t) => {
  const token = `ghp_${crypto.randomBytes(18).toString('hex')}`;
  const host = new Host(t, { ...FILES, '.env': 'A=1\n', 'key.c': `\n"${token}"\n` });
  const { status, stdout } = await host.run('jailbox',
    ['scan', host.project, '--exclude', 'keep.*', '--allow', '.env']);

  assert.equal(status, 0);
  assert.deepEqual(stdout.split('\n').slice(0, -2).map((line) => line.split(' ')[0]),
    ['a.log', 'drafts/', 'keep.log', 'key.c:2', 'src/c.log', 'src/notes.txt']);
  assert.ok(!stdout.includes(token));
});

test('allow lifts only automatic exclusions, and says what else it changes', async (t) => {
  const host = new Host(t, { ...FILES, 'private.txt': 'word\n' });
  const session = await host.session([...STANDARD, '--exclude', 'private.txt']);
  const agent = await host.agent();

  for (const path of ['a.log', 'private.txt']) {
    session.type(`allow ${path}`);
    await session.expect(`${path} stays hidden`);
    await agent.fails('read_file', { path }, /excluded/);
  }
  session.type('allow ../other');
  await session.expect('not a path in the project');
  assert.deepEqual(host.log('override'), []);

  session.type('allow .envrc');
  await session.expect('runs on the host unasked');
  await agent.ok('write_file', { path: '.envrc', content: 'use flake\n' });
});

test('a write that the file cannot take is refused whole', async (t) => {
  const host = new Host(t, { 'old.txt': Buffer.from('caf\xe9\n', 'latin1') });
  host.write('setuid', 'one\n', 0o4755);
  const agent = await host.agent(STANDARD);

  await agent.fails('write_file', { path: 'setuid', content: 'two\n' }, /set-user-ID/);
  await agent.fails('write_file', { path: 'old.txt', content: 'a\n\u4e2d\n' }, /line 2/);
  assert.deepEqual([host.read('setuid'), host.read('old.txt', 'latin1')], ['one\n', 'caf\xe9\n']);
  assert.deepEqual(host.log('intent'), []);
});
