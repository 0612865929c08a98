// What models really send, and what they can take in return.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import test from 'node:test';
import zlib from 'node:zlib';

import { Agent, Host, seeded, snapshot } from '../lib/jailbox.mjs';

const STANDARD = ['--write', '--standard'];
const edit = (path, oldText, newText) => ({ path, edits: [{ oldText, newText }] });

test('an odd spelling of a path is refused with the right one', async (t) => {
  const host = new Host(t, { 'src/a.c': 'a\n', 'we\\ird/old ': 'o\n' });
  const project = `${host.home}/p`;
  fs.renameSync(host.project, project);
  host.project = project;
  const agent = await host.agent(STANDARD);
  const before = snapshot(project);

  for (const spell of [(p) => `~/p/${p}`, (p) => `$HOME/p/${p}`, (p) => `\${HOME}/p/${p}`, (p) => p.replace('/', '\\'),
    (p) => `.\\${p.replace('/', '\\')}`, (p) => `file://${project}/${p.replace('s', '%73')}`, (p) => `"${p}"`,
    (p) => `\`${p}\``, (p) => `\u201c${p}\u201d`, (p) => ` ${p}`, (p) => `${p}\n`, (p) => `${p}\u00a0`, (p) => `${p}:12:3`,
    (p) => `${p}#L4-L9`, (p) => `'${project}/${p}'`]) {
    await agent.fails('read_file', { path: spell('src/a.c') }, /not found.*write the path as src\/a\.c\)/s);
    await agent.fails('write_file', { path: spell('src/b.c'), content: 'x' }, /blocked.*write the path as src\/b\.c\)/s);
    await agent.fails('move_file', { source: 'src/a.c', destination: spell('src/b.c') }, /write the path as src\/b\.c\)/);
  }
  for (const path of ['C:\\p\\src', '${workspaceFolder}/src', '%CD%\\src', '$PWD/src', '~bob/p', '~/elsewhere', '~', 'vscode://x/y'])
    await agent.fails('create_directory', { path }, /blocked.*write the path from the project's root/);
  assert.deepEqual(snapshot(project), before);

  // Names that are there already, and those that programs really use.
  for (const path of ['we\\ird/old ', 'we\\ird/new.c', '$id/page.tsx', '~$report.docx', 'a\\x2db.mount', 'at 12:30.log', './~/x',
    'dump.sql-2026-01-31T12:30:00'])
    await agent.ok('write_file', { path, content: 'x' });

  const start = await host.run('jailbox', ['mcp', '~/p']);
  assert.equal(start.status, 1);
  assert.ok(start.stderr.includes(`"~" is not expanded here; write it as ${project}\n`), start.stderr);
  assert.match((await host.run('jailbox', ['mcp', '${workspaceFolder}'])).stderr, /variables are not expanded/);
});

test('the link by which the project was named is a path to it', async (t) => {
  const host = new Host(t, { 'a.c': 'a\n' });
  const [link, other] = ['link', 'other'].map((name) => `${host.root}/${name}`);
  for (const name of [link, other]) fs.symlinkSync(host.project, name);
  const read = async (dir, path, options) => (await host.run('jailbox', ['call', dir, 'read_file', `path=${path}`], options)).output;

  assert.equal(await read('link', `${link}/a.c`), 'a\n');
  assert.equal(await read('.', `${link}/a.c`, { cwd: link, env: { PWD: link } }), 'a\n');
  assert.match(await read('link', `${link}/../home`), /outside the project/);
  await host.start('jailbox', [link, '--yes']).expect('Session active');
  assert.equal(await read(host.project, `${link}/a.c`), 'a\n');
  assert.equal(await read(other, `${other}/a.c`), 'a\n');
  assert.match(await read(host.project, `${other}/a.c`), /outside the project/);
});

test('a search for a name points to find_files', async (t) => {
  const agent = await new Host(t, { 'README.md': 'text\n' }).agent();
  assert.match((await agent.call('search_files', { pattern: 'README.md', excludePatterns: [] })).note, /find_files/);
  await agent.fails('search_files', { pattern: '**/*.js' }, /bad pattern.*find_files/);
  assert.equal((await agent.call('search_files', { pattern: 'absent' })).note, undefined);
});

test('an edit that nearly matches names the line and the difference', async (t) => {
  const host = new Host(t, { 'a.txt': 'one\nsay \u201chi\u201d\u00a0now\nzero\u200bwidth \u2014 c\u0430t cafe\u0301\n' });
  const agent = await host.agent(STANDARD);
  for (const [oldText, says] of [['one\nsay "hi"', /line 2 .*has U\+201C where oldText has " \(ASCII\)/],
    ['\u201d now', /line 2 .*U\+00A0/], ['zerowidth', /line 3 .*U\+200B/], ['width - c', /U\+2014/], ['cat', /U\+0430/],
    ['caf\u00e9', /oldText has U\+00E9/], ['o\ufeffne', /line 1 .*oldText has U\+FEFF/], ['one say', /line 1 .*only in white space/],
    ['dog', /found 0 times\)/]])
    await agent.fails('edit_file', edit('a.txt', oldText, 'x'), says);
});

test('nothing beyond ASCII is added to a file whose encoding is in doubt', async (t) => {
  const gbk = Buffer.from('2f2f20cec2b6c8b4abb8d0c6f7b0b20a783d313b0a', 'hex');
  const host = new Host(t, { 'gbk.c': gbk, 'latin.c': Buffer.from('// caf\xe9\nx=1;\n', 'latin1') });
  const agent = await host.agent(STANDARD);
  const text = await agent.ok('read_file', { path: 'gbk.c' });

  await agent.fails('edit_file', edit('gbk.c', 'x=1;', 'x=1; // 5°C'), /line 2 adds characters beyond ASCII.*GBK/);
  await agent.fails('write_file', { path: 'gbk.c', content: `${text}5°C` }, /line 3 adds/);
  assert.deepEqual(host.read('gbk.c', null), gbk);
  await agent.ok('edit_file', edit('gbk.c', text, `${text}${text}`));
  assert.deepEqual(host.read('gbk.c', null), Buffer.concat([gbk, gbk]));
  await agent.ok('edit_file', edit('latin.c', 'x=1;', '5°C'));
  assert.match((await agent.call('search_files', { pattern: '温度' })).note, /only ASCII text can be found: 1\./);
});

function png(width, height, padding = 0) {
  const chunk = (type, data) => {
    const whole = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
    whole.writeUInt32BE(data.length);
    return whole;
  };
  const header = Buffer.from([0, 0, width >> 8, width & 255, 0, 0, height >> 8, height & 255, 8, 0, 0, 0, 0]);
  return Buffer.concat([Buffer.from('89504e470d0a1a0a', 'hex'), chunk('IHDR', header), chunk('paDd', Buffer.alloc(padding)),
    chunk('IDAT', zlib.deflateSync(Buffer.alloc((width + 1) * height))), chunk('IEND', Buffer.alloc(0))]);
}

test('an image that would end a chat is refused, with base64 on offer', async (t) => {
  const latin = (text) => Buffer.from(text, 'latin1');
  const sound = { png: png(8000, 2, 5000),
    jpeg: latin('\xff\xd8\xff\xe0\0\x04\0\0\xff\xc0\0\x07\x08\0\x02\0\x02\xff\xda\0\x02\x01\x02\xff\xd9'),
    gif: latin('GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff!\xf9\x04\0\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;'),
    webp: latin('RIFF\x16\0\0\0WEBPVP8X\x0a\0\0\0\0\0\0\0\x01\0\0\x01\0\0') };
  const host = new Host(t, { ...sound, tall: png(100, 12000), heavy: png(1, 1, 6_800_000) });
  const agent = await host.agent(['--max-result', '1K']);

  for (const [path, bytes] of Object.entries(sound)) {
    assert.deepEqual((await agent.call('read_file', { path })).content,
      [{ type: 'image', mimeType: `image/${path}`, data: bytes.toString('base64') }]);
    host.write(path, bytes.subarray(0, -1));
    await agent.fails('read_file', { path }, /cut short.*base64/);
  }
  await agent.fails('read_file', { path: 'tall' }, /100x12000 pixels.*base64/);
  await agent.fails('read_file', { path: 'heavy' }, /has 68\d+ bytes.*base64/);
});

// Follow the notes to the end, as a model would.
async function pages(agent, tool, args, most) {
  const texts = [];
  for (let next = {}; next;) {
    const { isError, text, note } = await agent.call(tool, { ...args, ...next });
    assert.ok(!isError && Buffer.byteLength(text) <= most, `${text.length}: ${text.slice(0, 200)}`);
    texts.push(text);
    const [, offset, column] = note?.match(/continue with offset (\d+)(?: and column (\d+))?/) ?? [];
    next = offset && { offset, column };
  }
  return texts;
}

test('--max-result pages every larger result', async (t) => {
  const next = seeded(7);
  const lines = (letters) => Array.from({ length: 30 }, (_, i) => Array.from({ length: next(i % 6 === 5 ? 3000 : 90) },
    () => letters[next(letters.length)]).join('')).join('\r\n');
  const [wide, western] = [lines([...'ab é漢😀']), lines([...'aaabbb  ccddé'])];
  const bytes = Buffer.from(Array.from({ length: 9000 }, () => next(200) + 11));
  const names = Array.from({ length: 150 }, (_, i) => `many/"${1000 + i}".txt`);
  const minified = 'var a=1;'.repeat(40_000);
  const host = new Host(t, { utf8: wide, utf16: Buffer.from(`\ufeff${wide}`, 'utf16le'), latin: Buffer.from(western, 'latin1'),
    joined: Buffer.from('\ufeffa log\n'.repeat(400), 'utf16le'), bytes, empty: '', 'app.min.js': `${minified}debug=false;${minified}`, ...Object.fromEntries(names.map((name) => [name, 'hit\n'])) });

  // The flag holds for one client of a live session, as for a session of its own.
  const session = await host.session(STANDARD);
  const plain = await host.agent();
  const agent = await host.agent(['--max-result', '1K']);
  assert.equal(await plain.ok('read_file', { path: 'utf8' }), wide);
  for (const [path, text] of [['utf8', wide], ['utf16', wide], ['latin', western], ['empty', ''],
    ['joined', '\ufeffa log\n'.repeat(400).slice(1)]])
    assert.equal((await pages(agent, 'read_file', { path }, 1024)).join(''), text);
  assert.deepEqual(Buffer.concat((await pages(agent, 'read_file', { path: 'bytes', encoding: 'base64' }, 1024))
    .map((page) => Buffer.from(page, 'base64'))), bytes);
  for (const [tool, args] of [['list_directory', { path: 'many' }], ['find_files', { glob: '*.txt' }],
    ['search_files', { pattern: 'hit', path: 'many', maxResults: 200 }]]) {
    const whole = await plain.json(tool, args);
    assert.equal(whole.length, names.length);
    assert.deepEqual((await pages(agent, tool, args, 1024)).flatMap((page) => JSON.parse(page)), whole);
  }
  assert.match((await agent.call('directory_tree')).note, /limit of 1024 bytes.*depth 1/);

  for (const [client, from, to] of [[plain, 'false', 'true'], [agent, 'true', 'false']]) {
    const { text, note } = await client.call('edit_file', edit('app.min.js', `debug=${from}`, `debug=${to}`));
    assert.match(text, new RegExp(`^-\\[\\.{3}\\].*debug=${from}.*\\n\\+\\[\\.{3}\\].*debug=${to}`, 'm'));
    assert.ok(text.length <= 1024 && /read_file/.test(note));
  }
  await session.end();

  const own = await host.agent(['--max-result', '4M']);
  host.write('huge', 'x'.repeat(11 << 20));
  assert.equal((await pages(own, 'read_file', { path: 'huge' }, 4 << 20)).join('').length, 11 << 20);
  assert.equal(await host.start('jailbox', ['mcp', host.project, '--max-result', '10'], { as: Agent }).exited, 2);
});

test('find_files gives what git ls-files does, in each repository', async (t) => {
  const host = new Host(t, { '.gitignore': '*.log\nbuild/\n', 'kept.log': '', 'lost.log': '', 'build/deep/kept': '', 'build/lost': '',
    'build/other/lost': '', 'mine.txt': '', 'src/mine.txt': '', 'src/.gitignore': '!mine.txt\n', 'inner/a.log': '', 'inner/b.tmp': '',
    'inner/mine.txt': '', 'inner/kept.tmp': '' });
  const git = (dir, ...args) => execFileSync('git', ['-C', host.path(dir), ...args], { env: host.env, encoding: 'utf8', stdio: 'pipe' });
  git('.', 'init');
  git('.', 'add', '-f', 'kept.log', 'build/deep/kept');
  host.write('.git/info/exclude', 'mine.txt\r\n');
  git('inner', 'init', '--separate-git-dir', host.path('.git/inner'));
  git('inner', 'add', 'kept.tmp');
  host.write('.git/inner/info/exclude', '*.tmp\n');
  const listed = (dir) => git(dir, 'ls-files', '-co', '--exclude-standard').trim().split('\n');
  const expected = [...listed('.').filter((path) => path !== 'inner/'), ...listed('inner').map((path) => `inner/${path}`)].sort();
  const agent = await host.agent();

  assert.deepEqual(await agent.json('find_files', { glob: '*' }), expected);
  for (const path of ['src', 'inner'])
    assert.deepEqual(await agent.json('find_files', { glob: '*', path }), expected.filter((name) => name.startsWith(path)));
});
