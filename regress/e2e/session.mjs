// A local session from its start to its seal: modes, scopes, limits, endings.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { Host, descendants, snapshot, until } from '../lib/jailbox.mjs';

const FILES = { 'README.md': 'hello\n', 'src/a.c': 'int a;\n', 'tests/t.c': 'int t;\n', '.env': 'A=1\n' };
const STANDARD = ['--write', '--standard'];

async function open(t, flags, options) {
  const host = new Host(t, FILES, options);
  const session = await host.session(flags);
  return { host, session, agent: await host.agent() };
}

describe('a local session', { concurrency: 2 }, () => {
  for (const unprivileged of [false, true]) {
    test(`runs from approval to attestation${unprivileged ? ', unprivileged' : ''}`, async (t) => {
      const { host, session, agent } = await open(t, ['--write'], { unprivileged });
      const write = agent.ok('write_file', { path: 'src/new/b.c', content: 'int b;\n' });
      await session.expect('Pending approval: write to src/new/b.c');
      assert.equal(await agent.ok('read_file', { path: 'README.md' }), 'hello\n');
      assert.ok(!host.exists('src/new'));
      session.type('a');
      assert.equal(await write, 'Written: src/new/b.c (7 bytes)');
      await agent.fails('read_file', { path: '.env' }, /excluded/);

      assert.equal(await session.end('accept'), 0);
      assert.equal(await agent.close(), 0);
      assert.equal(host.read('src/new/b.c'), 'int b;\n');
      assert.equal(await host.verify(), 0);
      assert.deepEqual(host.log().map((e) => e.operation).filter((op) => op !== 'connection'),
        ['start', 'prescan', 'read', 'intent', 'write', 'read', 'seal']);
      assert.equal(host.log('write')[0].approved, true);
      assert.equal(host.log('read')[1].blockReason, 'excluded');
      assert.deepEqual(fs.readdirSync(host.sessions()[0]).sort(), ['attestation.json', 'audit.log', 'contents']);
      assert.deepEqual(fs.readdirSync(path.join(host.env.XDG_RUNTIME_DIR, 'jailbox')).map(path.extname), ['.opened']);
    });
  }

  for (const flags of [[], ['--read'], ['--standard'], ['--write', '--standard', '--readonly']]) {
    test(`is read-only with [${flags}]`, async (t) => {
      const { host, session, agent } = await open(t, flags);
      await agent.fails('write_file', { path: 'x', content: '' }, /blocked: the session is read-only/);
      assert.ok(!descendants(session.pid).some(({ argv }) => argv.includes('writer')));
      assert.equal(host.log('write')[0].blocked, true);
    });
  }

  test('logs each operation before its result is seen', async (t) => {
    const { host, agent } = await open(t, STANDARD);
    for (let n = 1; n <= 20; n++) {
      await agent.call(n % 2 ? 'read_file' : 'no_such_tool', { path: `./src//a.c` });
      assert.equal(host.log('read').length, n);
    }
    assert.equal(host.log('read')[0].path, 'src/a.c');
    assert.equal(host.log('read')[0].requestedPath, './src//a.c');
  });

  test('keeps to its scopes', async (t) => {
    const { host, agent } = await open(t, [...STANDARD, '--scope', 'src,tests/*.{c,h}', '--write-scope', 'src/gen',
      '--exclude', 'a.c']);
    assert.deepEqual((await agent.json('list_directory')).map((e) => e.name), ['src', 'tests']);
    await agent.ok('read_file', { path: 'tests/t.c' });
    await agent.fails('read_file', { path: 'README.md' }, /outside the session's scope/);
    await agent.fails('read_file', { path: 'src/a.c' }, /excluded/);
    await agent.fails('write_file', { path: 'tests/t.c', content: '' }, /write scope/);
    await agent.fails('move_file', { source: 'tests/t.c', destination: 'src/gen/t.c' }, /write scope/);
    await agent.ok('write_file', { path: 'src/gen/deep/x.c', content: 'x' });
    assert.equal(host.read('tests/t.c'), 'int t;\n');
  });

  test('holds each limit against calls that arrive together', async (t) => {
    const { host, session, agent } = await open(t, [...STANDARD, '--max-reads', '3', '--max-writes', '2']);
    const passed = async (make) =>
      (await Promise.all(Array.from({ length: 20 }, (_, n) => make(n)))).filter((r) => !r.isError).length;
    assert.equal(await passed(() => agent.call('read_file', { path: 'README.md' })), 3);
    await agent.fails('search_files', { pattern: 'int' }, /limit.*reads: 3 of 3/);
    await agent.fails('edit_file', { path: 'README.md', edits: [{ oldText: 'h', newText: 'j' }], dryRun: true }, /limit/);
    await agent.fails('edit_file', { path: 'README.md', edits: [{ oldText: 'h', newText: 'j' }] }, /limit.*reads/);
    await agent.ok('list_directory');
    assert.equal(await passed((n) => agent.call('write_file', { path: `f${n}`, content: 'x' })), 2);
    assert.equal(fs.readdirSync(host.project).filter((name) => /^f\d/.test(name)).length, 2);

    session.type('extend reads 1');
    await session.expect('now 4');
    assert.equal(await passed(() => agent.call('read_file', { path: 'README.md' })), 1);
    assert.equal(host.log('extend')[0].limits.reads, 4);
  });

  test('refuses what would pass the transfer limit, and no more', async (t) => {
    const { agent } = await open(t, [...STANDARD, '--max-transfer', '10']);
    await agent.ok('read_file', { path: 'README.md' });
    await agent.fails('read_file', { path: 'README.md' }, /limit.*transfer/);
    await agent.fails('write_file', { path: 'x', content: '12345' }, /limit.*transfer/);
    await agent.ok('write_file', { path: 'x', content: '1234' });
  });

  test('ends when its time is up', async (t) => {
    const host = new Host(t, FILES);
    assert.equal((await host.run('jailbox', [host.project, '--yes', '--max-duration', '1s'])).status, 0);
    assert.equal(host.log('seal')[0].ending, 'timed-out');
    assert.ok(!fs.existsSync(path.join(host.sessions()[0], 'attestation.json')));
  });

  test('pauses and resumes', async (t) => {
    const { host, session, agent } = await open(t, []);
    session.type('pause');
    await session.expect('Paused');
    assert.doesNotMatch(await agent.fails('read_file', { path: 'README.md' }, /paused/), /blocked|excluded|not found/);
    session.type('resume');
    await session.expect('Resumed');
    await agent.ok('read_file', { path: 'README.md' });
    assert.equal(host.log('pause')[0].by, 'buyer');
  });

  test('applies writes to one file in order, each to the last one\'s result', async (t) => {
    const { host, agent } = await open(t, STANDARD);
    await Promise.all(Array.from({ length: 60 }, (_, n) => [
      agent.ok('edit_file', { path: 'README.md', edits: [{ oldText: '\n', newText: ` ${n}\n` }] }),
      agent.ok('write_file', { path: `new/dir/${n}`, content: 'x' })]).flat());
    assert.equal(host.read('README.md'), `hello ${[...Array(60).keys()].join(' ')}\n`);
    assert.equal(fs.readdirSync(host.path('new/dir')).length, 60);
  });

  test('takes back the steps of a write that fails part of the way', async (t) => {
    const { host, agent } = await open(t, STANDARD, { unprivileged: true });
    host.write('src/locked/b.c', 'int b;\n');
    fs.chmodSync(host.path('src/locked'), 0o555);
    const before = snapshot(host.project);
    await agent.fails('move_file', { source: 'src', destination: 'new/lib' }, /permission denied/);
    assert.deepEqual(snapshot(host.project), before);
    assert.deepEqual(host.log('write')[0].changes, []);
    fs.chmodSync(host.path('src/locked'), 0o755);
  });

  test('takes back writes one by one on the console', async (t) => {
    const { host, session, agent } = await open(t, STANDARD);
    const before = snapshot(host.project);
    await agent.ok('write_file', { path: 'README.md', content: 'one' });
    await agent.ok('move_file', { source: 'src', destination: 'lib/src' });
    await agent.ok('delete_file', { path: 'tests/t.c' });
    await agent.ok('write_file', { path: 'mine', content: 'agent' });
    host.write('mine', 'buyer');
    session.type('undo');
    await session.expect('Left mine alone');
    assert.equal(host.read('mine'), 'buyer');
    fs.rmSync(host.path('mine'));
    session.type('undo\nundo\nundo\nundo');
    await session.expect('no write to undo');
    assert.deepEqual(snapshot(host.project), before);
  });

  for (const how of ['abort', 'SIGINT', 'SIGTERM', 'SIGHUP']) {
    test(`${how} withdraws a waiting write and seals the log`, async (t) => {
      const { host, session, agent } = await open(t, ['--write']);
      const write = agent.call('write_file', { path: 'x', content: 'x' });
      await session.expect('Pending approval');
      assert.equal(await (how === 'abort' ? session.end(how) : session.kill(how)), 0);
      assert.match((await write).text, /session has ended/);
      assert.ok(!host.exists('x'));
      assert.equal(host.log('seal')[0].ending, 'aborted');
      assert.equal(await host.verify(), 0);
    });
  }

  for (const role of ['reader', 'writer', 'local']) {
    test(`can be resumed when its ${role} dies`, async (t) => {
      const { host, session } = await open(t, ['--write']);
      process.kill(descendants(session.pid).findLast(({ argv }) => argv.includes(role)).pid, 'SIGKILL');
      assert.equal(await session.exited, 1);
      assert.match(session.stderr, /died/);
      assert.match(session.output, /--resume continues it/);
      assert.equal(host.log().at(-1).operation, 'lost');
      assert.equal(await (await host.session(['--resume'])).end(), 0);
      assert.equal(host.sessions().length, 1);
      assert.equal(await host.verify(), 0);
    });
  }

  test('lets the buyer lift an exclusion at the question, or stop there', async (t) => {
    const host = new Host(t, { ...FILES, 'a.db': 'data' });
    const refused = host.start('jailbox', [host.project]);
    assert.match(await refused.expect('Proceed?'), /\.env[^]*a\.db/);
    assert.equal(await refused.end('n'), 0);
    assert.equal(host.log('prescan').length, 0);

    const session = host.start('jailbox', [host.project]);
    await session.expect('Proceed?');
    const agent = await host.agent();
    const early = agent.ok('read_file', { path: 'a.db' });
    session.type('allow a.db');
    await session.expect('Proceed?');
    session.type('y');
    assert.equal(await early, 'data');
    await agent.fails('read_file', { path: '.env' }, /excluded/);
    assert.equal(host.log('override')[0].path, 'a.db');
  });
});

describe('joining', { concurrency: 2 }, () => {
  test('never widens the live session, and never quietly fails to narrow it', async (t) => {
    const host = new Host(t, FILES);
    await host.session([]);
    const agent = await host.agent([...STANDARD, '--allow', '.env']);
    await agent.fails('write_file', { path: 'x', content: '' }, /read-only/);
    await agent.fails('read_file', { path: '.env' }, /excluded/);
    const narrowed = await host.run('jailbox', ['mcp', host.project, '--scope', 'src']);
    assert.equal(narrowed.status, 2);
    assert.match(narrowed.stderr, /--scope cannot apply/);
    assert.equal(host.sessions().length, 1);
  });

  test('works from the bare environment that MCP clients give', async (t) => {
    const host = new Host(t, FILES);
    await host.session(STANDARD);
    const agent = await host.agent([], { env: { XDG_RUNTIME_DIR: undefined } });
    await agent.ok('write_file', { path: 'x', content: '' });
    const reader = await host.agent(['--readonly']);
    await reader.fails('write_file', { path: 'y', content: '' }, /read-only/);
    await until(() => host.log('write').length === 2);
  });

  test('jailbox call joins, or else runs a session of its own', async (t) => {
    const host = new Host(t, FILES);
    const call = (...args) => host.run('jailbox', ['call', host.project, ...args]);
    assert.deepEqual(await call('read_file', 'path=README.md'),
      { status: 0, stdout: 'hello\n', stderr: '', output: 'hello\n' });
    assert.equal((await call('read_file', 'path=.env')).status, 1);
    assert.equal(await host.verify(), 0);

    const session = await host.session(['--write']);
    const write = call('write_file', 'path=x', 'content=new');
    await session.answer('x', 'r not today');
    assert.match((await write).stderr, /rejected by the buyer \(not today\)/);
    assert.equal(host.sessions().length, 3);
  });
});

describe('a mistake gets one line', { concurrency: 2 }, () => {
  const mistakes = [
    [[], 2, /name the project directory/],
    [['project', '--wirte'], 2, /unknown flag --wirte/],
    [['project', '--uid'], 2, /--uid needs a value/],
    [['project', '--max-reads', '-1'], 2, /--max-reads/],
    [['project', '--max-duration', 'soon'], 2, /--max-duration/],
    [['project', '--scope', '../x'], 2, /--scope/],
    [['project', '--scope', ''], 2, /--scope/],
    [['project', '--relay', 'http://127.0.0.1:1'], 2, /--uid/],
    [['project', '--uid', 'x', '--relay', 'http://me:pw@127.0.0.1:1'], 1, /no password/],
    [['project', 'extra'], 2, /one project directory/],
    [['missing'], 1, /missing/],
    [['project/README.md'], 1, /directory/],
    [['home'], 1, /home directory/],
    [['project', '--resume'], 1, /no interrupted session/],
    [['mcp', 'project', '--write'], 2, /need a console.*jailbox \S+project --write/],
    [['call', 'project'], 2, /name a tool/],
  ];
  for (const [args, status, message] of mistakes) {
    test(`jailbox ${args.join(' ')}`, async (t) => {
      const result = await new Host(t, FILES).run('jailbox', args);
      assert.equal(result.status, status);
      assert.match(result.stderr, message);
      assert.match(result.output, /^[^\n]+\n$/);
    });
  }

  test('a second console on one project', async (t) => {
    const host = new Host(t, FILES);
    await host.session([]);
    const second = await host.run('jailbox', [host.project, '--yes']);
    assert.equal(second.status, 1);
    assert.match(second.stderr, /already has a live local session/);
    await (await host.agent()).ok('list_directory');
  });
});

test('the log says which client called, and why a write was rejected', async (t) => {
  const host = new Host(t, FILES);
  const session = await host.session(['--write']);
  const agent = await host.agent();
  const write = agent.fails('write_file', { path: 'b.c', content: 'x' }, /wrong name/);
  await session.expect('Pending approval');
  await host.run('jailbox', ['call', host.project, 'read_file', 'path=README.md']);
  session.type('n wrong name');
  await write;
  await agent.ok('read_file', { path: 'README.md' });
  assert.deepEqual(host.log('read').map((entry) => entry.client), ['jailbox call', 'regress']);
  assert.deepEqual(host.log('write').map((entry) => [entry.client, entry.reason]), [['regress', 'wrong name']]);
  assert.equal(host.log('connection')[0].client, 'regress');
});

test('--strict needs every wall, --insecure takes none away, and -V is --version', async (t) => {
  const host = new Host(t, FILES);
  const call = (...flags) => host.run('jailbox', ['call', host.project, 'list_directory', ...flags]);
  await call();
  const { walls } = host.log('start')[0];
  assert.equal((await call('--insecure')).status, 0);
  assert.deepEqual(host.log('start')[0].walls, walls);

  const missing = ['Landlock', 'AppArmor'].find((wall) => !walls.includes(wall));
  const strict = await call('--strict');
  assert.equal(strict.status, missing ? 1 : 0);
  assert.match(strict.stderr, missing ? new RegExp(`--strict: ${missing} is not available`) : /^$/);
  assert.match((await host.run('j41-jailbox', ['-V'])).stdout, /^jailbox \d/);
});
