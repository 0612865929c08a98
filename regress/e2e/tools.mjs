// Every parameter of every tool, as jailbox-tools(7) describes it.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';

import { Host } from '../lib/jailbox.mjs';

const PNG = Buffer.from('iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==', 'base64');
const PROJECT = {
  '.gitignore': 'out/\n',
  'README': 'Alpha\nbeta\ngamma\n',
  'logo.png': PNG,
  'out/gen.c': 'alpha\n',
  'src/.gitignore': '*.o\n',
  'src/a.c': 'alpha(1)\r\nalpha2\r\n',
  'src/a.o': 'alpha\n',
  'src/lib/b.h': 'int alpha;\n',
};

test('the tools that read', async (t) => {
  const host = new Host(t, PROJECT);
  const agent = await host.agent();

  await t.test('read_file', async () => {
    const read = (args) => agent.ok('read_file', { path: 'README', ...args });
    assert.equal(await read({}), PROJECT.README);
    assert.equal(await read({ offset: 2 }), 'beta\ngamma\n');
    assert.equal(await read({ limit: 1 }), 'Alpha\n');
    assert.equal(await read({ offset: '2', limit: '1' }), 'beta\n');
    assert.equal(await read({ offset: 3, encoding: 'base64' }), btoa('gamma\n'));
    const past = await agent.call('read_file', { path: 'README', offset: 9 });
    assert.deepEqual([past.text, past.note], ['', 'There is no line 9: the file has 3.']);
    assert.deepEqual((await agent.call('read_file', { path: 'logo.png' })).content,
      [{ type: 'image', mimeType: 'image/png', data: PNG.toString('base64') }]);
    await agent.fails('read_file', { path: 'absent' }, /not found/);
    await agent.fails('read_file', { path: 'src' }, /is a directory/);
  });

  await t.test('list_directory', async () => {
    assert.deepEqual((await agent.json('list_directory')).map((entry) => entry.name),
      ['.gitignore', 'README', 'logo.png', 'out', 'src']);
    assert.deepEqual(await agent.json('list_directory', { path: 'src/lib' }), [{ name: 'b.h', type: 'file', size: 11 }]);
    await agent.fails('list_directory', { path: 'README' }, /not a directory/);
  });

  await t.test('get_file_info', async () => {
    fs.chmodSync(host.path('README'), 0o640);
    fs.utimesSync(host.path('README'), 1e9, 1e9);
    assert.deepEqual(await agent.json('get_file_info', { path: 'README' }),
      { type: 'file', size: 17, modified: '2001-09-09T01:46:40Z', mode: '0640', lines: 3, encoding: 'utf-8' });
    for (const [path, type] of [['logo.png', 'file'], ['src', 'directory'], ['.', 'directory']]) {
      const info = await agent.json('get_file_info', { path });
      assert.deepEqual([info.type, info.lines], [type, undefined]);
    }
  });

  await t.test('directory_tree', async () => {
    const file = (name) => ({ name, type: 'file' });
    const lib = { name: 'lib', type: 'directory' };
    assert.deepEqual((await agent.json('directory_tree')).slice(2), [file('logo.png'), { name: 'src', type: 'directory',
      children: [file('.gitignore'), file('a.c'), { ...lib, children: [file('b.h')] }] }]);
    assert.deepEqual(await agent.json('directory_tree', { path: 'src', depth: 1, includeIgnored: true }),
      [file('.gitignore'), file('a.c'), file('a.o'), lib]);
  });

  await t.test('find_files', async () => {
    const find = (args) => agent.json('find_files', args);
    assert.deepEqual(await find({ glob: '*.{c,h,o}' }), ['src/a.c', 'src/lib/b.h']);
    assert.deepEqual(await find({ glob: '*.[co]', includeIgnored: true }), ['out/gen.c', 'src/a.c', 'src/a.o']);
    for (const glob of ['lib/*', 'src/**/*.h'])
      assert.deepEqual(await find({ glob, path: 'src' }), ['src/lib/b.h']);
    assert.deepEqual(await find({ glob: '*/' }), ['src', 'src/lib']);
    await agent.fails('find_files', { glob: '[' }, /bad pattern/);
  });

  await t.test('search_files', async () => {
    const search = async (args) => (await agent.json('search_files', { pattern: 'alpha', ...args }))
      .map((hit) => `${hit.file}:${hit.line}`).join(' ');
    assert.deepEqual(await agent.json('search_files', { pattern: 'a\\d$' }), [{ file: 'src/a.c', line: 2, content: 'alpha2' }]);
    assert.equal(await search({}), 'src/a.c:1 src/a.c:2 src/lib/b.h:1');
    assert.equal(await search({ path: 'src/lib' }), 'src/lib/b.h:1');
    assert.equal(await search({ path: 'src/a.o' }), 'src/a.o:1');
    assert.equal(await search({ glob: '*.h' }), 'src/lib/b.h:1');
    assert.equal(await search({ pattern: 'a(1)', literal: true }), 'src/a.c:1');
    assert.equal(await search({ pattern: '^ALPHA$', ignoreCase: 'true' }), 'README:1');
    assert.equal(await search({ pattern: '^alpha$', includeIgnored: true }), 'out/gen.c:1 src/a.o:1');
    assert.equal(await search({ maxResults: 2 }), 'src/a.c:1 src/a.c:2');
    const cut = await agent.call('search_files', { pattern: 'alpha', maxResults: 2 });
    assert.ok(cut._meta.truncated);
    assert.match(cut.note, /maxResults/);
    await agent.fails('search_files', { pattern: 'a(' }, /bad pattern.*parenthesis/);
  });

  await t.test('a dry run in a read-only session', async () => {
    const edits = [{ oldText: 'beta', newText: 'delta' }];
    assert.match(await agent.ok('edit_file', { path: 'README', edits, dryRun: true }), /^-beta\n\+delta$/m);
    await agent.fails('edit_file', { path: 'README', edits }, /read-only/);
    assert.equal(host.read('README'), PROJECT.README);
  });

  await t.test('a file over 10 MiB', async () => {
    host.write('big.log', `${'.'.repeat(99).concat('\n').repeat(110_000)}last\n`);
    await agent.fails('read_file', { path: 'big.log' }, /too large.*offset/);
    assert.equal(await agent.ok('read_file', { path: 'big.log', offset: 110_001 }), 'last\n');
    assert.equal((await agent.json('get_file_info', { path: 'big.log' })).lines, 110_001);
    assert.equal((await agent.json('search_files', { pattern: '^last' }))[0].line, 110_001);
  });

  assert.equal(await agent.close(), 0);
});

test('the tools that write', async (t) => {
  const host = new Host(t, PROJECT);
  const agent = await host.agent(['--write', '--standard']);

  await t.test('write_file', async () => {
    assert.equal(await agent.ok('write_file', { path: 'a/b/new', content: '\u00e9\n' }), 'Written: a/b/new (3 bytes)');
    assert.equal(host.read('a/b/new'), '\u00e9\n');
    await agent.ok('write_file', { path: 'a/b/new', content: PNG.toString('base64'), encoding: 'base64' });
    assert.deepEqual(host.read('a/b/new', null), PNG);
    await agent.fails('write_file', { path: 'src', content: '' }, /is a directory/);
    await agent.fails('write_file', { path: 'README/x', content: '' }, /not a directory/);
  });

  await t.test('edit_file', async () => {
    const edits = [{ oldText: 'a\n', newText: 'a.\n', replaceAll: true }, { oldText: 'beta.\n', newText: '' }];
    const diff = await agent.ok('edit_file', { path: 'README', edits, dryRun: true });
    assert.match(diff, /^@@ -1,3 \+1,2 @@\n-Alpha\n-beta\n-gamma\n\+Alpha\.\n\+gamma\.\n/m);
    assert.equal(host.read('README'), PROJECT.README);
    assert.equal(await agent.ok('edit_file', { path: 'README', edits }), diff);
    assert.equal(host.read('README'), 'Alpha.\ngamma.\n');
    await agent.fails('edit_file', { path: 'absent', edits }, /not found/);
    await agent.fails('edit_file', { path: 'logo.png', edits }, /not a text file/);
  });

  await t.test('create_directory', async () => {
    for (let round = 0; round < 2; round++) await agent.ok('create_directory', { path: 'x/y' });
    assert.deepEqual(fs.readdirSync(host.path('x/y')), []);
    await agent.fails('create_directory', { path: 'README' }, /already exists/);
  });

  await t.test('move_file', async () => {
    await agent.ok('move_file', { source: 'logo.png', destination: 'art/logo.png' });
    await agent.ok('move_file', { source: 'src', destination: 'new/source' });
    assert.deepEqual(host.read('art/logo.png', null), PNG);
    assert.equal(host.read('new/source/lib/b.h'), PROJECT['src/lib/b.h']);
    assert.ok(host.exists('new/source/a.o') && !host.exists('src') && !host.exists('logo.png'));
    await agent.fails('move_file', { source: 'new', destination: 'new/inner' }, /into itself/);
    await agent.fails('move_file', { source: 'absent', destination: 'other' }, /not found/);
  });

  await t.test('delete_file', async () => {
    await agent.fails('delete_file', { path: 'out' }, /not empty/);
    await agent.ok('delete_file', { path: 'out/gen.c' });
    await agent.ok('delete_file', { path: 'out' });
    assert.ok(!host.exists('out'));
    await agent.fails('delete_file', { path: 'out' }, /not found/);
    await agent.fails('delete_file', { path: '.' }, /blocked/);
  });

  assert.equal(await agent.close(), 0);
  assert.equal(await host.verify(), 0);
});

test('a glob finds a name that has brackets in it', async (t) => {
  const agent = await new Host(t, { 'app/[id]/page.tsx': '', 'app/b1.ts': '' }).agent();
  assert.deepEqual(await agent.json('find_files', { glob: 'app/[id]/*' }), ['app/[id]/page.tsx']);
  assert.deepEqual(await agent.json('find_files', { glob: '[ab]1.ts' }), ['app/b1.ts']);
});
