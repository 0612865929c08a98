// The virtual machine, emulated and in a sealed lab. It takes long to boot, so
// one boot serves every check, and `make check-vm` runs this.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { CAN, startBox } from '../lib/box.mjs';
import { Host, descendants } from '../lib/jailbox.mjs';
import { DEVELOP, HELLO, HOST, NEIGHBOUR, PUBLIC6, enterLab, exchange, listenOnHost, need } from '../lib/lab.mjs';

need(process.arch === 'arm64' ? 'qemu-system-aarch64' : 'qemu-system-x86_64');
const lab = await enterLab();

test('one boot', async (t) => {
  const host = new Host(t, { 'certificate': lab.certificate, 'a/.env': 'A=1\n', '.vscode/tasks.json': '{}\n' });
  host.write('../home/.gitconfig', '[user]\nname = A\nemail = a@b.test\n');
  execFileSync('sh', ['-ec', 'git init -q; git add a; git commit -qm one'], { cwd: host.project, env: host.env });
  const [allowed, decoy] = [await listenOnHost(t), await listenOnHost(t)];
  const KEY = randomUUID();
  await lab.serveTls(['api.test'], ({ headers: { authorization } }, response) =>
    response.end(`${authorization === KEY} ${authorization}\n`));
  const box = startBox(host, ['--vm', '--accel', 'tcg', '--memory', '768M', '--cpus', '1', '--root', '--write',
    '--name', 'vm', '--secret', 'KEY=api.test', '--publish', '3000', '--allow-addr', `127.0.0.1:${allowed.port}`],
  `${CAN} ${HELLO} while read -r line; do eval "$line"; echo "<done>"; done`, { env: { KEY, SSL_CERT_FILE: lab.roots } });
  const ask = async (script) => {
    box.type(script.replaceAll('\n', ' '));

    // Emulation on a busy machine may outlast the usual patience.
    for (let tries = 5; ; tries--) {
      try {
        return (await box.expect('<done>\n')).split('\n').slice(0, -2);
      } catch (error) {
        if (tries === 0) throw error;
      }
    }
  };

  await t.test('has a kernel of its own, under a confined QEMU', async () => {
    const [boot, cpus, memory] = await ask(`cat /proc/sys/kernel/random/boot_id; nproc;
      sed -n 's/MemTotal: *//p' /proc/meminfo`);
    assert.notEqual(`${boot}\n`, fs.readFileSync('/proc/sys/kernel/random/boot_id', 'utf8'));
    assert.equal(cpus, '1');
    assert.ok(parseInt(memory, 10) > 600_000 && parseInt(memory, 10) < 786_432, memory);
    const qemu = descendants(box.pid).find(({ argv }) => argv[0].includes('qemu-system'));
    assert.match(fs.readFileSync(`/proc/${qemu.pid}/status`, 'utf8'), /CapEff:\s0+\n[^]*Seccomp:\s2/);
    assert.notEqual(fs.readlinkSync(`/proc/${qemu.pid}/ns/net`), fs.readlinkSync('/proc/self/ns/net'));
  });

  await t.test('git clone, curl over HTTPS and gcc work', async () => {
    assert.deepEqual(await ask(`(${DEVELOP}); hello [${PUBLIC6}]`), ['built in the box', 'hello'], box.stderr);
    assert.ok(fs.existsSync(path.join(host.state, 'boxes/vm/home/hello/hello')));
  });

  await t.test('every decoy is out of root\'s reach', async () => {
    await lab.contacts();
    const targets = [NEIGHBOUR, 'rebind.test', '[fd77::1]',
      ...[HOST, '127.0.0.1', '192.0.0.66', '[fd6a:6278:1::2]'].map((address) => `${address} ${decoy.port}`)];
    assert.deepEqual(await ask(targets.map((target) => `hello ${target};`).join('')), targets.map(() => 'no'));
    assert.deepEqual([decoy.contacts, (await lab.contacts()).filter((what) => !what.startsWith('udp'))], [0, []]);
    assert.deepEqual(await ask(`can 'grep 1 a/.env'; can 'mv a b'; can 'echo >.vscode/tasks.json'; can 'ls ${host.state}';
      can 'mount -o remount,rw /usr; touch /usr/new'; can 'ls -d /run/jailbox/guest/* || ls -d /run/jailbox/pins/*';
      can 'echo new >.envrc'`), ['no', 'no', 'no', 'no', 'no', 'no', 'yes']);
  });

  await t.test('the project and the home have their real paths and their second names', async () => {
    assert.deepEqual(await ask(`pwd; echo ~; echo 1 >/workspace/one; echo 2 >/home/box/two; cat one ~/two;
      can 'grep A=1 /workspace/a/.env'; stat -fc %T /tmp`), [host.project, host.home, '1', '2', 'no', 'tmpfs']);
  });

  await t.test('git neither shows nor commits a stand-in', async () => {
    assert.deepEqual(await ask(`(head -n 1 a/.env; git reset -q --hard; echo >a/new; git add a; git commit -qm two;
      git show --format=%an --name-only) 2>&1`), ['A=', 'A', '', 'a/new']);
  });

  await t.test('a secret is brokered', async () => {
    const [placeholder, answer] = await ask('echo $KEY; env -i curl -sS -H "Authorization: $KEY" https://api.test/');
    assert.notEqual(placeholder, KEY);
    assert.equal(answer, `true ${placeholder}`);
  });

  await t.test('--allow-addr and --publish work', async () => {
    assert.deepEqual(await ask(`hello 127.0.0.1 ${allowed.port}`), ['hello']);
    box.type(`perl -MIO::Socket::INET -e '$| = 1; $l = IO::Socket::INET->new(LocalAddr => "127.0.0.1:3000", \
      Listen => 1); print "up\\n"; $s = $l->accept; print $s $_ while sysread $s, $_, 65536'`);
    await box.expect('up\n');
    const data = 'x'.repeat(1 << 20);
    assert.ok(await exchange(3000, data) === data);
  });

  await t.test('box exec enters the guest', async () => {
    const exec = (script, options) => host.run('jailbox', ['box', 'exec', 'vm', '--', 'sh', '-c', script], options);
    const { status, stdout, stderr } = await exec('grep -c " /usr 9p " /proc/mounts; cat; echo aside >&2; exit 7',
      { input: 'typed' });
    assert.deepEqual([status, stdout, stderr], [7, '1\ntyped', 'aside\n']);
    assert.match((await host.run('jailbox', ['box', 'exec', '--sshd', 'vm'])).stderr, /sshd cannot run in a box with --root/);
  });

  await t.test('ends with the command\'s status, its writes done and its log sealed', async () => {
    // For regress/coverage: the guest's init counts in a file that only it still has.
    if (process.env.JBX_PROFILE_DIR) {
      await ask(`cat /proc/1/map_files/$(sed -n '/profraw/{s/ .*//p;q}' /proc/1/maps)
        >${process.env.JBX_PROFILE_DIR}/guest.profraw`);
    }
    assert.equal(await box.end('exit 42'), 42);
    assert.equal(host.read('.envrc'), 'new\n');
    assert.match(box.stderr, /WARNING[^]*\.envrc/);
    assert.equal(host.log('start')[0].backend, 'vm');
    assert.equal(await host.verify(), 0);
    assert.equal(fs.readdirSync(path.join(host.state, 'initramfs')).length, 1);
  });
});
