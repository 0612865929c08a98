// What needs a kernel of the test's own: podman in a guest, and the limits of a
// box without --vm, for which a second Jailbox runs in the guest. The host's
// cgroups are never touched. `make check-vm` runs this.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { CAN, startBox } from '../lib/box.mjs';
import { Host } from '../lib/jailbox.mjs';
import { HELLO_PORT, NEIGHBOUR, PUBLIC, enterLab, need } from '../lib/lab.mjs';
import { which } from '../lib/system.mjs';

need(process.arch === 'arm64' ? 'qemu-system-aarch64' : 'qemu-system-x86_64',
  'podman', 'crun', 'newuidmap', 'busybox', 'setpriv', 'tar');
const lab = await enterLab();

const FILES = {
  'note': 'from the project\n',
  // Prints how many children it can have at once.
  'fork.pl': `pipe R, W;
    while ($n < 99 && defined($p = fork)) { $p or close(W), <R>, exit; $n++ }
    close W; 1 while wait > 0; print "$n\\n"`,
};

// Returns a function that runs a script in the guest, and gives its lines.
function boot(host, flags) {
  const box = startBox(host, ['--vm', '--accel', 'tcg', '--memory', '1G', '--cpus', '1', ...flags],
    `${CAN} while read -r line; do eval "$line" </dev/null 2>&1; echo "<done>"; done`);
  return async (script) => {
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
}

// An image of busybox, with any libraries that it needs, owned by a third user.
function makeImage(host) {
  const busybox = fs.realpathSync(which('busybox'));
  const libraries = execFileSync('sh', ['-c', 'ldd "$0" 2>&1 || true', busybox], { encoding: 'utf8' }).match(/\/\S+/g);
  execFileSync('tar', ['-chf', host.path('image.tar'), '--owner=:77', '--group=:77', busybox, ...libraries ?? []],
    { stdio: 'ignore' });
  return busybox;
}

async function runContainer(ask, busybox) {
  await lab.contacts();
  const hello = (address) => `echo | ${busybox} nc -w 30 ${address} ${HELLO_PORT} 2>&- | ${busybox} grep hello || echo no;`;
  assert.deepEqual(await ask(`podman import -q /workspace/image.tar tiny >/tmp/said 2>&1 || cat /tmp/said;
    podman run --rm -v /workspace:/w tiny ${busybox} sh -c 'echo $$; ${busybox} stat -c %u ${busybox};
    ${busybox} cat /w/note; ${busybox} nslookup -type=a www.test | ${busybox} grep -o ${PUBLIC};
    ${hello(PUBLIC)} ${hello(NEIGHBOUR)}'`), ['1', '77', 'from the project', PUBLIC, 'hello', 'no']);
  assert.deepEqual((await lab.contacts()).filter((what) => !what.startsWith('udp')), [PUBLIC]);
}

test('the guest of an ordinary user', async (t) => {
  const host = new Host(t, { ...FILES, 'a/b/.env': 'A=hunter2\n' });
  const busybox = makeImage(host);
  const ask = boot(host, ['--pids', '60', '--nested', '--draft']);

  await t.test('works on a draft, and can rename its directories', async () => {
    assert.deepEqual(await ask(`perl -e 'rename "a", "z" or die $!'; head -n 1 z/b/.env; can 'ls a'`), ['A=', 'no']);
    assert.deepEqual([host.read('a/b/.env'), host.exists('z')], ['A=hunter2\n', false]);
  });

  await t.test('runs a container on the box\'s network', () => runContainer(ask, busybox));

  await t.test('runs bubblewrap', async () => {
    assert.deepEqual(await ask('bwrap --unshare-all --ro-bind / / --proc /proc readlink /proc/self'), ['2']);
  });

  await t.test('has no more processes than --pids, and cannot change that', async () => {
    const [raised, left, forked] = await ask(`can 'echo max >$(echo /sys/fs/cgroup/*/pids.max)';
      can 'echo 0 >/sys/fs/cgroup/cgroup.procs'; perl /workspace/fork.pl`);
    assert.deepEqual([raised, left], ['no', 'no']);
    assert.ok(forked > 50 && forked < 60, forked);
  });
});

test('the guest of root', async (t) => {
  const host = new Host(t, FILES);
  const busybox = makeImage(host);
  host.copyPrograms();
  const ask = boot(host, ['--root', '--ro', path.join(host.root, 'prefix')]);
  const jailbox = `${host.bindir}/jailbox`;

  // `limited FLAGS -- COMMAND` is a user's box, started alone in a delegated cgroup.
  const DELEGATED = '/sys/fs/cgroup/delegated';
  const leftovers = `find /sys/fs/cgroup -name 'jailbox-*'; cat ${DELEGATED}/cgroup.subtree_control`;
  const AS_USER = 'env HOME=/dev/shm/user setpriv --reuid 1234 --regid 1234 --clear-groups';
  const ending = `${AS_USER} ${host.bindir}/jbx-audit verify >/dev/null && echo sealed;
    grep -o '"limitsHit":[^]]*]' $(ls -d /dev/shm/user/.local/state/jailbox/sessions/*/audit.log | tail -1); ${leftovers}`;
  host.write('limited', `echo 0 >${DELEGATED}/cgroup.procs
    exec ${AS_USER} ${jailbox} box /dev/shm/user/project --no-net --quiet "$@"\n`);
  const limited = 'sh /workspace/limited';
  assert.deepEqual(await ask(`echo +memory +cpu +pids >/sys/fs/cgroup/cgroup.subtree_control;
    mkdir -p ${DELEGATED} /dev/shm/user/project /dev/shm/root/project; cp /workspace/fork.pl /dev/shm/user/project;
    chown -R 1234:1234 ${DELEGATED} /dev/shm/user`), []);

  await t.test('a box runs out of memory and of processes, and its log is sealed', async () => {
    const lines = await ask(`${limited} --memory 256M --pids 10 -- sh -c 'exec 2>/dev/null; perl fork.pl;
      dd if=/dev/zero of=/dev/null bs=100M count=1; echo $?; dd if=/dev/zero of=/dev/null bs=400M count=1; echo $?';
      echo $?; ${ending}`);
    assert.deepEqual(lines, ['8', '0', '137',
      'jbx-box: the box hit its limit of 256 MiB (--memory), and a process was killed',
      'jbx-box: the box hit its limit of 10 processes (--pids), and a process or thread could not start',
      '0', 'sealed', '"limitsHit":["memory","pids"]']);
  });

  await t.test('a nested root cannot reach its limits, and a killed box leaves no cgroup', async () => {
    const lines = await ask(`mkfifo /dev/shm/out; ${limited} --root --nested --memory 1G --cpus 0.5 -- sh -c 'exec 2>/dev/null;
      mount -t cgroup2 x /tmp || unshare -UrmC mount -t cgroup2 x /tmp || echo refused; exec sleep 999' >/dev/shm/out &
      head -1 /dev/shm/out; (cd ${DELEGATED}/jailbox-????????; cat cpu.max memory.max memory.swap.max;
      grep -c . cgroup.procs; grep -x $! cgroup.procs); kill -9 $!; wait $! 2>&-;
      until grep -q 'populated 0' ${DELEGATED}/cgroup.events; do sleep 0.1; done; ${leftovers}`);
    assert.deepEqual(lines, ['refused', '50000 100000', '1073741824', '0', '3']);
  });

  // Older kernels, Debian 12's among them, drop the mask of a file that is moved into a bound directory.
  await t.test('--nested --write is refused, unless a masked file that is moved stays masked', async () => {
    host.write('move.pl', `open D, "<&=3"; chdir D; rename ".env", "d/e" or die; print "moved\\n"; exec "/usr/bin/cat", "/x/e"`);
    const said = (await ask(`cp /workspace/move.pl /dev/shm/user/project; echo K=hunter2 >/dev/shm/user/project/.env;
      chown 1234 /dev/shm/user/project/.env; ${AS_USER} ${jailbox} box /dev/shm/user/project --no-net --nested --write --
      sh -c 'mkdir d; bwrap --unshare-user --ro-bind /usr /usr --ro-bind /lib /lib --ro-bind-try /lib64 /lib64 --dev /dev
      --bind d /x perl -e "$(cat move.pl)" 3<.'`)).join('\n');
    assert.match(said, /this kernel lets a nested namespace move a masked file|^moved$/m);
    assert.doesNotMatch(said, /hunter2/);
  });

  await t.test('root divides the root cgroup, and the box is slowed', async () => {
    assert.deepEqual(await ask(`HOME=/dev/shm/root ${jailbox} box /dev/shm/root/project --no-net --cpus 0.2 --
      perl -e '1 while (times)[0] < 0.2' 2>&1 | grep limit; ${leftovers}`),
    ['  limits     20% of a processor', 'jbx-box: the box hit its limit of 20% of a processor (--cpus), and it was slowed']);
  });

  await t.test('a box whose cgroup is not its own asks systemd-run for one', async () => {
    const box = `PATH=/dev/shm/bin:$PATH ${AS_USER} ${jailbox} box /dev/shm/user/project --no-net --quiet --pids 5 --
      sh -c 'echo "$0"; exec perl fork.pl' '$HOME'`;
    assert.match((await ask(box)).join('\n'),
      /^jbx-box: cannot enforce --pids: \S+ is not delegated to you, and systemd gave no other cgroup \(.+\); add --vm/);

    // The stand-in has root move it to a cgroup, as systemd would.
    host.write('systemd-run', `#!/bin/sh
      case "$*" in '--user --scope '*' --property=Delegate=yes -- '*) ;; *) exit 1 ;; esac
      while [ "$1" != -- ]; do shift; done; shift
      echo $$ >/dev/shm/scopes
      until grep -q delegated /proc/$$/cgroup; do sleep 0.1; done
      exec "$@"\n`, 0o755);
    const lines = await ask(`mkdir /dev/shm/bin; cp /workspace/systemd-run /dev/shm/bin; mkfifo -m 666 /dev/shm/scopes;
      while read -r pid; do echo $pid >${DELEGATED}/cgroup.procs; done <>/dev/shm/scopes & ${box}; ${leftovers}`);
    assert.deepEqual(lines,
      ['$HOME', '4', 'jbx-box: the box hit its limit of 5 processes (--pids), and a process or thread could not start']);
  });

  await t.test('runs a container on the box\'s network', () => runContainer(ask, busybox));
});
