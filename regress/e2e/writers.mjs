// Writes and undo beside other writers, on odd file systems, and in projects that move.

import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';

import { Host, isRoot, snapshot } from '../lib/jailbox.mjs';
import { noGvisor } from '../lib/system.mjs';

const WRITE = ['--write', '--standard'];
const latest = (host) => path.basename(host.sessions().at(-1));

async function undo(host, status, args = [], options = {}) {
  const result = await host.run('jailbox', ['undo', ...args], options);
  assert.equal(result.status, status, result.output);
  return result.output;
}

for (const flags of [[], ['--gvisor']]) {
  test(`three sessions lose none of each other's edits ${flags}`, { skip: flags.length > 0 && noGvisor }, async (t) => {
    const host = new Host(t, { shared: 'a=0;\nb=0;\nc=0;\n' });
    const agents = await Promise.all([flags, flags, []].map((walls) => host.agent([...WRITE, ...walls])));
    let conflicts = 0;
    const reached = await Promise.all(agents.map(async (agent, n) => {
      let value = 0;
      for (let tries = 0; tries < Number(process.env.JBX_ROUNDS ?? 200); tries++) {
        const edits = [{ oldText: `${'abc'[n]}=${value};`, newText: `${'abc'[n]}=${value + 1};` }];
        const { isError, text } = await agent.call('edit_file', { path: 'shared', edits });
        if (isError) assert.match(text, /conflict/);
        if (isError) conflicts++;
        else value++;
      }
      return `${'abc'[n]}=${value};\n`;
    }));
    assert.equal(host.read('shared'), reached.join(''));
    assert.ok(conflicts > 0, 'the sessions never met');
  });
}

test('a directory that two writes both planned comes back with its files', async (t) => {
  for (const resumed of [false, true]) {
    const host = new Host(t, { 'a/mine': 'mine\n' });
    const before = snapshot(host.project);
    const session = await host.session(['--write']);
    const agent = await host.agent();
    for (const name of ['a/mine', 'a'])
      await Promise.all([agent.ok('delete_file', { path: name }), session.answer('a', 'a')]);
    const writes = ['a/x', 'a/y'].map((name) => agent.ok('write_file', { path: name, content: name }));
    await agent.ok('list_directory');
    for (const name of ['a/', 'a/']) await session.answer(name, 'a');
    await Promise.all(writes);
    await session.kill();

    const intent = host.log('intent').at(-1);
    const log = path.join(host.sessions()[0], 'audit.log');
    assert.equal(intent.changes[0].path, 'a');
    fs.writeFileSync(log, `${fs.readFileSync(log, 'utf8').split('\n').slice(0, intent.seq + 1).join('\n')}\n`);
    if (resumed) assert.equal(await (await host.session(['--resume'])).end(), 0);
    await undo(host, 0);
    assert.deepEqual(snapshot(host.project), before);
  }
});

test("a box's writes are named as unrecorded, and nothing else is undone in their place", async (t) => {
  const host = new Host(t, { f: 'f', g: 'g' });
  const other = new Host(t, { f: 'f' });
  Object.assign(other, { env: host.env, state: host.state });
  const box = (where, ...command) => where.run('jailbox', ['box', where.project, '--no-net', '--write', '--', ...command]);
  const agent = await host.agent(WRITE);
  await agent.ok('write_file', { path: 'g', content: 'agent' });
  await agent.close();
  const id = latest(host);

  assert.equal((await box(other, 'rm', 'f')).status, 0);
  assert.match(await undo(other, 1, [], { cwd: other.project }), /writes were not recorded/);
  assert.match(await undo(other, 1, [latest(host)]), /writes were not recorded/);
  assert.equal((await box(host, 'rm', 'f')).status, 0);
  assert.match(await undo(host, 1, [], { cwd: host.project }), new RegExp(`not recorded.*jailbox undo ${id}`));
  assert.equal(host.read('g'), 'agent');
  await undo(host, 0, [id]);
  assert.equal(host.read('g'), 'g');
});

test("another project's session is not undone from a project whose own changed nothing", async (t) => {
  const host = new Host(t, { f: 'f' });
  const other = new Host(t);
  Object.assign(other, { env: host.env, state: host.state });
  const agent = await host.agent(WRITE);
  await agent.ok('delete_file', { path: 'f' });
  await agent.close();
  await (await other.agent()).close();
  assert.match(await undo(other, 1, [], { cwd: other.project }), /nothing to undo/);
  assert.ok(!host.exists('f'));
  await undo(other, 0, [host.path('f')], { cwd: other.project });
  assert.ok(host.exists('f'));
});

test('a project that is replaced takes no more calls, and can be undone where it went', async (t) => {
  const host = new Host(t, { f: 'f' });
  const before = snapshot(host.project);
  const old = `${host.project}.old`;
  const session = await host.session(WRITE);
  await (await host.agent()).ok('write_file', { path: 'f', content: 'agent' });
  fs.renameSync(host.project, old);
  fs.cpSync(old, host.project, { recursive: true });

  const agent = await host.agent();
  await agent.fails('write_file', { path: 'new', content: 'x' }, /moved or replaced/);
  await session.expect(`but at ${old}`);
  fs.rmSync(host.project, { recursive: true });
  fs.renameSync(old, host.project);
  await agent.ok('write_file', { path: 'back', content: 'x' });
  assert.equal(await session.end(), 0);

  const id = latest(host);
  fs.renameSync(host.project, old);
  assert.match(await undo(host, 1), new RegExp(`is gone.*--project DIR ${id}`));
  assert.match(await undo(host, 2, ['--project', old]), /needs a SESSION/);
  await undo(host, 0, ['--project', old, id]);
  assert.deepEqual(snapshot(old), before);
  assert.equal(host.log('start')[0].project, old);
});

test('small edits of a large file keep little', async (t) => {
  const host = new Host(t, { large: Array.from({ length: 200_000 }, (_, n) => `line ${n};\n`).join('') });
  const before = snapshot(host.project);
  const agent = await host.agent(WRITE);
  for (let n = 0; n < 10; n++)
    await agent.ok('edit_file', { path: 'large', edits: [{ oldText: `line ${n * 19_999};`, newText: 'a longer line' }] });
  await agent.close();
  assert.ok(fs.statSync(path.join(host.sessions()[0], 'contents')).size < 1.3 * before.large.length);
  await undo(host, 0);
  assert.ok(snapshot(host.project).large === before.large);
});

test('a writer that only says it is busy holds up neither a session nor undo', { timeout: 60_000 }, async (t) => {
  const host = new Host(t, { f: 'f' });
  host.copyPrograms();
  fs.copyFileSync(path.join(process.env.JBX_BUILDDIR, 'regress/standin/liar'), path.join(host.helperdir, 'jbx-writer'));
  const agent = await host.agent(WRITE);
  await agent.fails('write_file', { path: 'f', content: 'new' }, /the writer was lost/);
  assert.equal(await agent.exited, 1);
  assert.match(host.log('violation')[0].detail, /MSG_HASHING/);
  assert.match(await undo(host, 1), /the worker was lost/);
});

// Run `body` with something mounted at `point`.
async function mounted(point, command, body) {
  execFileSync(command[0], [...command.slice(1), point]);
  try {
    await body();
  } finally {
    execFileSync('umount', ['--lazy', point]);
  }
}

const canMount = isRoot && fs.existsSync('/dev/fuse') && spawnSync('bindfs', ['--version']).status === 0;
const filesystems = { 'forces modes': ['--perms=0777', '--chmod-ignore'], 'refuses chmod': ['--chmod-deny'] };
for (const [habit, options] of Object.entries(filesystems)) {
  test(`undo works on a file system that ${habit}`, { skip: !canMount && 'needs root and bindfs' }, async (t) => {
    const host = new Host(t, { changed: '1', 'dir/moved': '2', deleted: '3', 'empty/': '' });
    const disk = path.join(host.root, 'disk');
    fs.chmodSync(host.path('deleted'), 0o750);
    fs.renameSync(host.project, disk);
    fs.mkdirSync(host.project);

    await mounted(host.project, ['bindfs', ...options, disk], async () => {
      const before = snapshot(host.project);
      const agent = await host.agent(WRITE);
      for (const name of ['changed', 'new/deep/file', 'new/deep/file']) await agent.ok('write_file', { path: name, content: name + agent.lastId });
      await agent.ok('move_file', { source: 'dir', destination: 'other' });
      for (const name of ['deleted', 'empty']) await agent.ok('delete_file', { path: name });
      await agent.close();
      await undo(host, 0);
      assert.deepEqual(snapshot(host.project), before);
    });
  });
}

test('a move to another file system names the cause', { skip: !isRoot && 'needs root' }, async (t) => {
  const host = new Host(t, { 'dir/f': 'f', 'mount/': '' });
  await mounted(host.path('mount'), ['mount', '-t', 'tmpfs', 'tmpfs'], async () => {
    const before = snapshot(host.project);
    const agent = await host.agent(WRITE);
    for (const source of ['dir/f', 'dir'])
      await agent.fails('move_file', { source, destination: 'mount/new/x' }, /different file systems/);
    assert.deepEqual(snapshot(host.project), before);
    await agent.close();
  });
});

test('undo needs no more free space than its largest file', { skip: !isRoot && 'needs root' }, async (t) => {
  const host = new Host(t);
  await mounted(host.project, ['mount', '-t', 'tmpfs', '-o', 'size=1m', 'tmpfs'], async () => {
    for (const name of 'abcdefgh') host.write(name, name.repeat(100_000));
    const before = snapshot(host.project);
    const agent = await host.agent(WRITE);
    for (const name of 'abcdefgh') await agent.ok('write_file', { path: name, content: 'x'.repeat(100_000) });
    await agent.ok('move_file', { source: 'h', destination: 'new/h' });
    await agent.close();
    assert.match(await undo(host, 0), /^10 undone/m);
    assert.deepEqual(snapshot(host.project), before);
  });
});

for (const [limit, files, flag] of [[40, 40, ''], [1024, 280, '--gvisor']]) {
  test(`undo makes do with ${limit} descriptors ${flag}`, { skip: flag !== '' && noGvisor }, async (t) => {
    const host = new Host(t, Object.fromEntries(Array.from({ length: files }, (_, n) => [`old/${n}`, `${n}`])));
    const before = snapshot(host.project);
    const agent = await host.agent(WRITE);
    await agent.ok('move_file', { source: 'old', destination: 'new' });
    await agent.close();
    const { status, output } = await host.run('/bin/sh',
      ['-c', `ulimit -n ${limit} && exec "$0" undo ${flag}`, path.join(host.bindir, 'jailbox')]);
    assert.equal(status, 0, output);
    assert.deepEqual(snapshot(host.project), before);
  });
}

test("undo says when another user's file comes back as ours", { skip: !isRoot && 'needs root' }, async (t) => {
  const host = new Host(t, { theirs: 'x', again: 'x', ours: 'x' });
  for (const name of ['.', 'ours']) fs.chownSync(host.path(name), 12344, 12344);
  for (const name of ['theirs', 'again']) fs.chownSync(host.path(name), 12345, 12345);
  const session = await host.session(WRITE);
  const agent = await host.agent();
  for (const name of ['ours', 'theirs', 'again']) await agent.ok('delete_file', { path: name });
  session.type('undo');
  await session.expect('again is back, but not with its old owner');
  await session.end();
  const output = await undo(host, 0);
  assert.match(output, /restored +theirs, but not with its old owner/);
  assert.match(output, /restored +ours\n/);
});
