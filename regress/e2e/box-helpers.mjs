// The processes around a box: its reader, its joiner and its supervisor's log.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { boxArgs, boxLines, expectCan, runBox, startBox } from '../lib/box.mjs';
import { Host, descendants, until } from '../lib/jailbox.mjs';
import { which } from '../lib/system.mjs';

const hazards = (host) => host.log('hazard').map((entry) => entry.path);
const readerOf = (box) => descendants(box.pid).find(({ argv }) => argv[1] === 'reader');

function replace(host, helper, standin) {
  host.copyPrograms();
  fs.copyFileSync(path.join(process.env.JBX_BUILDDIR, 'regress/standin', standin), path.join(host.helperdir, helper));
}

test('a box joins whichever session is live, and is told when there is none', async (t) => {
  const host = new Host(t, { a: 'text' });
  const first = await host.session();
  const box = startBox(host, ['--tools-only'], `while read x; do
    perl -MIO::Socket::UNIX -e '$s = IO::Socket::UNIX->new((glob "$ENV{XDG_RUNTIME_DIR}/jailbox/*")[0]);
      print $s qq({"jsonrpc":"2.0","id":1,"method":"ping"}\\n); print scalar(<$s>) =~ /result/ ? "joined\\n" : "none\\n"' ||
      echo none; done`);
  const ask = async () => {
    box.type('');
    return (await box.expect('\n')).trim();
  };
  assert.equal(await ask(), 'joined');
  assert.equal(await first.end(), 0);
  assert.equal(await ask(), 'none');
  await host.session();
  assert.equal(await ask(), 'joined');

  // The supervisor has no other way to the session.
  const [, joiner] = fs.readFileSync(`/proc/${box.pid}/task/${box.pid}/children`, 'utf8').match(/^(\d+)/);
  process.kill(Number(joiner), 'SIGKILL');
  assert.equal(await ask(), 'none');
});

test('a session that accepts nobody does not stall the supervisor', async (t) => {
  const host = new Host(t);
  const session = await host.session();
  const dir = path.join(host.env.XDG_RUNTIME_DIR, 'jailbox');
  const socket = path.join(dir, fs.readdirSync(dir)[0]);
  const box = startBox(host, ['--tools-only'], `echo up; read x; perl -MIO::Select -MIO::Socket::UNIX -e '
    IO::Select->new(map IO::Socket::UNIX->new($ARGV[0]), 1 .. 9)->can_read' $XDG_RUNTIME_DIR/jailbox/*; echo refused`);
  await box.expect('up');
  await session.end();
  await host.start(which('perl'), ['-MIO::Socket::UNIX', '-le',
    '$| = 1; $l = IO::Socket::UNIX->new(Local => shift, Listen => 1); print "up"; sleep', socket]).expect('up');
  box.type('');
  await box.expect('refused');
});

test('the supervisor keeps no capability but to stop its children', async (t) => {
  const box = startBox(new Host(t), ['--write'], 'echo up; read x');
  await box.expect('up');
  assert.match(fs.readFileSync(`/proc/${box.pid}/status`, 'utf8'), /CapPrm:\s0+(20)?\n[^]*Seccomp:\s2/);
  assert.equal(await box.end(''), 0);
});

test('a box answers while its log is being synced, and ends if that fails', async (t) => {
  const host = new Host(t);
  replace(host, 'jbx-box', 'slowbox');
  const box = startBox(host, [], 'cat', { stdio: ['pipe', 'pipe', 'pipe', 'pipe'] });
  const disk = box.child.stdio[3];
  await once(disk, 'data');
  box.type('still here');
  await box.expect('still here');
  disk.write('x');
  assert.equal(await box.exited, 1);
  assert.match(box.stderr, /cannot sync the audit log: Input\/output error/);
});

for (const [lie, pattern] of Object.entries({
  'dot-dot': /the reader broke the protocol/,
  'wrong-class': /the reader broke the protocol/,
  'many': /more than 10000/,
})) {
  test(`a reader that lies (${lie}) starts no box, and hides no change at the end`, async (t) => {
    const host = new Host(t, { [lie]: '' });
    replace(host, 'jbx-sandbox', 'liar');
    const refused = await runBox(host, ['--write'], 'echo ran');
    assert.deepEqual([refused.status, refused.stdout], [1, '']);
    assert.match(refused.stderr, pattern);

    host.write('at-the-end', '');
    assert.match((await runBox(host, ['--write'], 'true')).stderr, pattern);
    assert.equal(hazards(host)[0], '.');
    assert.equal(await host.verify(), 0);
  });
}

test('without its reader, a box masks a new git configuration and warns of the whole project', async (t) => {
  const host = new Host(t, { '.git/config': '[core]\nbare\n' });
  const box = startBox(host, ['--write'], 'cat .git/config; read x; while test -r .git/config; do :; done');
  await box.expect('[core]');
  const { pid } = readerOf(box);
  process.kill(pid, 'SIGKILL');
  await until(() => !readerOf(box));
  host.write('saved', '[user]\n');
  fs.renameSync(host.path('saved'), host.path('.git/config'));
  assert.equal(await box.end(''), 0);
  assert.match(box.stderr, /cannot name all new files that run unasked: the reader died[^]*WARNING/);
  assert.deepEqual(hazards(host), ['.']);
});

test('a box outlives a git configuration that the host keeps replacing', async (t) => {
  const host = new Host(t, { '.git/config': '' });
  const box = startBox(host, [], 'echo up; read x; until grep -q "url = https://a.test/299" .git/config; do :; done');
  await box.expect('up');
  for (let i = 0; i < 300; i++) {
    host.write('saved', `[remote]\nurl = https://me:pw@a.test/${i}\n`);
    fs.renameSync(host.path('saved'), host.path('.git/config'));
  }
  assert.equal(await box.end(''), 0, box.output);
});

test('a git configuration that is too large, or no file, is masked', async (t) => {
  const host = new Host(t, { '.git/config': '#'.repeat((1 << 20) + 1), 'a/.git/config/x': '', 'b/.git/config': 'x' });
  await expectCan(host, [], { 'cat .git/config': false, 'ls a/.git/config': false, 'cat b/.git/config': true });
});

test('names what it can no longer look into at the end', async (t) => {
  const host = new Host(t, {}, { unprivileged: true });
  await boxLines(host, ['--write'], `mkdir locked listed; touch locked/.envrc listed/.envrc; chmod 0 locked; chmod 400 listed
    perl -e 'mkdir $_ and chdir $_ for ("d" x 200) x 19'`);
  const deep = Array(19).fill('d'.repeat(200)).join('/');
  assert.deepEqual(hazards(host), [deep, 'listed', 'locked']);
  await expectCan(host, ['--write'], { [`touch ${deep}/a`]: false, [`touch ${path.dirname(deep)}/a`]: true,
    'ls -A listed | grep .': false });
  assert.deepEqual(hazards(host), []);

  await boxLines(host, ['--write'], 'chmod 0 .');
  assert.deepEqual(hazards(host), ['.']);
  for (const dir of ['.', 'locked', 'listed']) fs.chmodSync(host.path(dir), 0o700);
});

test('counts hard links and new hazards that it has no room to name', async (t) => {
  const host = new Host(t, { '../store': '' });
  for (let i = 100; i < 150; i++) fs.linkSync(path.join(host.root, 'store'), host.path(`link${i}`));
  const { stderr } = await host.run('jailbox', boxArgs(host, ['--write'], 'mkdir .vscode; cd .vscode; touch $(seq 25)'));
  assert.match(stderr, /hard links +link100, (link\d+, ){4}link105 and 44 more\n/);
  assert.match(stderr, /and 5 more; see the log/);
  assert.equal(hazards(host).length, 25);
});

test('takes many toolchains and a single file, and can still stop the box', async (t) => {
  const names = Array.from({ length: 20 }, (_, i) => `sdk${i}`);
  const host = new Host(t, { '../file': 'x', ...Object.fromEntries(names.map((name) => [`../${name}/.env`, 'x'])) });
  await expectCan(host, [...names, 'file'].flatMap((name) => ['--ro', path.join(host.root, name)]),
    { [`cat ${host.root}/file ${host.root}/sdk19/.env`]: true });
  assert.equal(host.log('seal')[0].ending, 'closed');
});

test('an unusable ignore file starts no box', async (t) => {
  const host = new Host(t, { '.jailboxignore': 'a\0b' });
  const { status, stderr } = await runBox(host, [], 'true');
  assert.equal(status, 1);
  assert.match(stderr, /cannot use \.jailboxignore: it is not text/);
});
