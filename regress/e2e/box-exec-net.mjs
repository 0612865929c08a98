// The ways into a running box that need the sealed lab: `box allow`, a port
// published under another number, and SSH through `box exec`.

import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import path from 'node:path';
import { test } from 'node:test';

import { boxArgs, startBox } from '../lib/box.mjs';
import { Host, until } from '../lib/jailbox.mjs';
import { HELLO, enterLab, exchange, need } from '../lib/lab.mjs';
import { which } from '../lib/system.mjs';

need('ssh', 'sshd');
await enterLab();

const ECHO_SERVER = `perl -MIO::Socket::INET -e '$| = 1; $l = IO::Socket::INET->new(LocalAddr => "127.0.0.1:3000",
  Listen => 5); print "up\\n"; while ($s = $l->accept) { print $s $_ while sysread $s, $_, 65536; close $s }'`;

async function started(host, flags, script = 'echo up; read x') {
  const box = startBox(host, flags, script);
  await box.expect('up\n');
  return box;
}

test('box allow widens the list at once, after an entry in the log', async (t) => {
  const host = new Host(t);
  const box = await started(host, ['--allow-host', 'other.test'], `${HELLO} echo up; while read x; do hello $x; done`);
  const hello = (name) => {
    box.type(name);
    return box.expect('\n');
  };
  assert.equal(await hello('www.test'), 'no\n');
  const { status, stdout } = await host.run('jailbox', ['box', 'allow', 'project', 'rebind.test', 'www.test.']);
  assert.deepEqual([status, stdout.split('\n')[1]], [0, 'The box "project" may now reach www.test.']);
  assert.deepEqual(host.log('allow').map(({ name }) => name), ['rebind.test', 'www.test']);
  assert.equal(await hello('www.test'), 'hello\n');
  assert.equal(await hello('rebind.test'), 'no\n');
  assert.equal(host.log('connect').at(-1).status, 'private');
  assert.match((await host.run('jbx-audit', ['show'])).stdout, /allow +name=www.test/);
});

test('the closing summary leaves out a host that was allowed later', async (t) => {
  const host = new Host(t);
  const box = host.start('jailbox', boxArgs(host, ['--allow-host', 'other.test'],
    `${HELLO} hello WWW.test; hello a.sub.test; hello never.test; echo up; read x`));
  await box.expect('up\n');
  assert.equal((await host.run('jailbox', ['box', 'allow', 'project', 'www.test', '*.sub.test'])).status, 0);
  assert.equal(await box.end(''), 0);
  assert.deepEqual(box.stderr.match(/--allow-host .*/g), ['--allow-host never.test']);
});

test('box allow says why a box has no list to widen', async (t) => {
  for (const [flags, pattern] of [[['--no-net'], /has no network/], [[], /has no --allow-host list/]]) {
    const host = new Host(t);
    await started(host, flags);
    const { status, stderr } = await host.run('jailbox', ['box', 'allow', 'project', 'www.test']);
    assert.match(stderr, pattern);
    assert.deepEqual([status, host.log('allow')], [1, []]);
  }
});

test('--publish gives a port another number on the host', async (t) => {
  const host = new Host(t);
  await started(host, ['--publish', '8080:3000', '--publish', '8081:3000'], ECHO_SERVER);
  assert.deepEqual([await exchange(8080, 'a'), await exchange(8081, 'b')], ['a', 'b']);
  await assert.rejects(exchange(3000, 'c'), /ECONNREFUSED/);
  assert.deepEqual(host.log('inbound').map(({ port, boxPort }) => [port, boxPort]), [[8080, 3000], [8081, 3000]]);
});

test('ssh, scp and sftp work with the printed settings and nothing more', async (t) => {
  const host = new Host(t, { '../up': randomBytes(1 << 20).toString('hex') });
  const odd = 'a "b" \\c #d \'e\' %h';
  await started(host, ['--write', '--name', 'Dev', '--env', `ODD=${odd}`, '--env', 'LINES2=a\nb'], ECHO_SERVER);
  host.env.PATH = `${host.bindir}:${host.env.PATH}`;
  host.write('../config', (await host.run('jailbox', ['box', 'exec', '--ssh-config'])).stdout);
  const command = (name, args) => [which(name), ['-F', path.join(host.root, 'config'), ...args]];
  const run = async (name, args, options) => {
    const { status, stdout, stderr } = await host.run(...command(name, args), options);
    assert.deepEqual([status, stderr], [0, '']);
    return stdout;
  };

  // The first connections make the host key between them.
  assert.deepEqual(await Promise.all([run('ssh', ['Dev.jailbox', 'id -un; echo $JAILBOX_BOX; printenv ODD']),
    run('ssh', ['Dev+1.jailbox', 'cat'], { input: 'typed' })]), [`box\nwrite\n${odd}\n`, 'typed']);
  assert.equal((await host.run(...command('ssh', ['Dev.jailbox', 'exit 9']))).status, 9);
  assert.match(await run('ssh', ['-qtt', 'Dev.jailbox', 'tty; echo $TERM'], { env: { TERM: 'vt100' } }),
    /^\/dev\/pts\/\d+\r\nvt100\r\n$/);

  await run('scp', ['up', `Dev.jailbox:${host.project}/copy`]);
  await run('sftp', ['-b', '-', 'Dev.jailbox'], { input: `get ${host.project}/copy down\n` });
  assert.ok(host.read('copy') === host.read('../up') && host.read('../down') === host.read('../up'));

  host.start(...command('ssh', ['-N', '-L', '127.0.0.1:8082:127.0.0.1:3000', 'Dev.jailbox']));
  assert.equal(await until(() => exchange(8082, 'forwarded').catch(() => '')), 'forwarded');
  assert.deepEqual([...new Set(host.log('exec').map(({ program }) => program))], ['sshd']);
});

test('a box with --root says that it cannot serve SSH', async (t) => {
  const host = new Host(t);
  await started(host, ['--root']);
  const { status, stderr } = await host.run('jailbox', ['box', 'exec', '--sshd', 'project']);
  assert.equal(status, 1);
  assert.match(stderr, /sshd cannot run in a box with --root/);
});
