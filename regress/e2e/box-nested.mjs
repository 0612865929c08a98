// Sandboxes inside a box, and the refusal of limits that cannot be enforced.
// box-vm-containers.mjs has the limits that can.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { boxArgs, boxLines, expectCan, runBox } from '../lib/box.mjs';
import { Host, helperdir, isRoot } from '../lib/jailbox.mjs';
import { impersonate, which } from '../lib/system.mjs';

const CHROMIUM = ['/usr/lib/chromium/chromium', '/usr/lib64/chromium-browser/chromium-browser'].find(fs.existsSync);
const BWRAP = 'bwrap --unshare-user --unshare-pid --unshare-net --ro-bind / / --dev /dev --proc /proc';
const FILES = { 'a/.env': 'A=hunter2\n', '.envrc': 'old\n', 'note': 'plain\n' };

// On an older kernel the box refuses that, which box-vm-containers.mjs tests.
const writable = { skip: spawnSync(path.join(helperdir, 'jbx-box'), ['available', 'nested-write']).status !== 0 &&
  'needs a kernel that allows --nested with --write' };

const userHost = (t, files = FILES) => new Host(t, files, { unprivileged: true });

test('bubblewrap runs with --nested, and only with it', async (t) => {
  const host = userHost(t);
  for (const flags of [[], ['--root']]) {
    assert.deepEqual(await boxLines(host, ['--nested', ...flags],
      `${BWRAP} sh -c 'readlink /proc/self/ns/pid | grep -vcF "$0"; cat note; grep -s hunter2 a/.env; true' \
        "$(readlink /proc/self/ns/pid)"`), ['1', 'plain']);
    assert.equal(host.log('start')[0].nested, true);
    await expectCan(host, flags, { [`${BWRAP} true`]: false, 'unshare --mount --propagation unchanged true': false });
    assert.equal(host.log('start')[0].nested, false);
  }
});

test('Chromium runs in its own sandbox', { skip: !CHROMIUM && 'Chromium is not installed' }, async (t) => {
  const host = userHost(t, { 'a.html': '<script>document.write(6 * 7)</script>' });
  const script = `${CHROMIUM} --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --user-data-dir=/tmp/profile --dump-dom file:///workspace/a.html`;
  assert.match((await runBox(host, ['--nested'], script)).stdout, /<body>42/);
  assert.match((await runBox(host, [], script)).stderr, /sandbox/);
});

test('the cgroup is out of reach, even for root', async (t) => {
  await expectCan(userHost(t), ['--nested', '--root'], {
    'mount -t tmpfs x /tmp': true,
    'mount -r -t cgroup2 x /tmp': false,
    'unshare --cgroup true': false,
  });
});

test('a file capability is refused by setxattrat(2) too', async (t) => {
  const SETXATTRAT = 463;
  const host = userHost(t, { 'at.pl': `my ($file, $name, $value) = ("/tmp/f", "security.capability", pack "Vx16", 2 << 24);
    my $args = pack "pLL", $value, 20, 0;
    exit(syscall(${SETXATTRAT}, -100, $file, 0, $name, $args, 16) != 0)` });
  await expectCan(host, ['--nested'], { 'touch /tmp/f; unshare -Ur true': true, 'unshare -Ur perl at.pl': false });
});

test('the banner says what is exposed, and the end names a replaced file', writable, async (t) => {
  const host = userHost(t, { ...FILES, 'replace.pl': `open F, ">new"; print F "new\\n"; close F; rename "new", ".envrc"` });
  const { stderr } = await host.run('jailbox', boxArgs(host, ['--nested', '--write'],
    `bwrap --unshare-user --ro-bind /usr /usr --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64 --dev /dev \
      /usr/bin/perl -e 'open D, "<&=3"; chdir D; do "./replace.pl"' 3<.`));
  assert.match(stderr, /NESTED +user namespaces .* kernel[^]*can be moved, removed or replaced/);
  assert.equal(host.read('.envrc'), 'new\n', stderr);
  assert.match(stderr, /WARNING[^]*\.envrc/);
});

// A command that runs `code` in the project, from a namespace without its mounts.
const withoutMounts = (code) => `bwrap --unshare-user --ro-bind /usr /usr --ro-bind-try /lib /lib \
  --ro-bind-try /lib64 /lib64 --dev /dev /usr/bin/perl -e 'open D, "<&=3"; chdir D; ${code}' 3<.`;

test('the end names each restricted path that is gone or another file, even with --quiet', writable, async (t) => {
  const host = userHost(t, { ...FILES, '.jailboxignore': 'diary\n', 'diary': '', '.env': '', 'b/.env': '', 'c/.env': '',
    'kept/.env': '', '.ssh/key': '' });
  fs.symlinkSync('note', host.path('.env.link'));
  const { status, stderr } = await runBox(host, ['--nested', '--write'], withoutMounts(`rename ".env", "plain";
    unlink ".jailboxignore", ".env.link"; rename ".ssh", "keys"; rename "b", "d"; symlink "d", "b";
    unlink "c/.env"; open F, ">c/.env"; rename "kept", "away"; rename "away", "kept"`));
  const displaced = ['.env', '.env.link', '.jailboxignore', '.ssh', 'b/.env', 'c/.env'];
  assert.equal(status, 0, stderr);
  assert.match(stderr, /^WARNING: .* moved, removed or replaced/);
  assert.deepEqual(stderr.match(/(?<=^ {2}).*/gm), displaced);
  assert.deepEqual(host.log('displaced').map((entry) => entry.path), displaced);
  assert.equal(await host.verify(), 0);
  assert.equal((await runBox(host, ['--nested', '--write'], 'touch new a/new')).stderr, '');
});

test('a masked file does not show through the stand-in of a path that it is moved to', writable, async (t) => {
  const token = `ghp_${'aB3xK9mQ2'.repeat(4)}`;
  const host = userHost(t, { 'diary': `dear diary\nt = "${token}"\n`, 'letter': 'dear friend\n',
    'app.js': `shown\nt = "${token}"\n`, '.git/HEAD': '', '.git/objects/x': '', '.git/worktrees/w/HEAD': '',
    '.git/worktrees/w/commondir': '../..\n', '.git/worktrees/w/gitdir': '/elsewhere/.git\n' });
  const lines = await boxLines(host, ['--nested', '--write', '--exclude', 'diary', '--exclude', 'letter'], `head -1 app.js
    ${withoutMounts('rename "diary", "app.js"; rename "letter", ".git/worktrees/w/gitdir"')}
    for file in app.js .git/worktrees/w/gitdir; do
      until test $(grep -c " $PWD/$file " /proc/self/mountinfo) = 2; do sleep 0.05; done
      grep -s dear $file
    done; true`);
  assert.deepEqual(lines, ['shown']);
});

test('a box that would run as root cannot nest', { skip: !isRoot && 'needs root' }, async (t) => {
  const host = new Host(t);
  const { status, stderr } = await runBox(host, ['--nested'], 'true');
  assert.equal(status, 1);
  assert.match(stderr, /runs as root.*ordinary user.*--vm\n$/);

  host.copyPrograms();
  fs.chmodSync(host.root, 0o755);
  fs.chownSync(host.project, 65534, 65534);
  await expectCan(host, ['--nested'], { [`${BWRAP} true`]: true, [`${BWRAP} test -w /proc/sys/kernel/core_pattern`]: false });
});

test('verify --nested passes, and fails without the filter', { skip: !which('nft') && 'needs nft' }, async (t) => {
  const host = userHost(t);
  const verify = () => host.run('jailbox', ['box', 'verify', '--nested']);
  const sound = await verify();
  assert.equal(sound.status, 0, sound.output);
  assert.equal(sound.stdout.match(/^nested: .* reached +out of reach +ok$/gm).length, writable.skip ? 4 : 9);

  host.copyPrograms();
  fs.copyFileSync(path.join(process.env.JBX_BUILDDIR, 'regress/standin/unfiltered'), path.join(host.helperdir, 'jbx-box'));
  const leaky = await verify();
  assert.equal(leaky.status, 1);
  assert.match(leaky.stdout, /NESTED ROOT[^]*LAN: private address .*LEAK/);
});

test('a limit that cannot be enforced is refused, as doctor foretells', async (t) => {
  const host = userHost(t);
  impersonate(host, 'systemd-run', 'echo "Failed to connect to bus" >&2; exit 1');
  const cause = '(is not cgroup v2|systemd gave no other cgroup \\(Failed to connect to bus\\))';
  for (const [flags, names] of [[['--memory', '1G'], '--memory'], [['--pids', '9', '--cpus', '0.5'], '--cpus and --pids']]) {
    const { status, stdout, stderr } = await runBox(host, flags, 'echo ran');
    assert.deepEqual([status, stdout], [1, '']);
    assert.match(stderr, new RegExp(`^jbx-box: cannot enforce ${names}: .*${cause}; add --vm.*\n$`));
  }
  const { stdout } = await host.run('jailbox', ['doctor']);
  assert.match(stdout, new RegExp(`note +box-limits .*${cause}.*add --vm\nok +box-nested`));
});

test('a bad limit is a mistake', async (t) => {
  const host = new Host(t);
  for (const [flags, pattern] of [
    ...['0', '-1', '1.5', '1e3', '1000001', ' 5', ''].map((n) => [[`--pids=${n}`], /not a whole number from 1 to/]),
    ...['0', '0.001', 'nan', '1,5', '1.2.3'].map((n) => [[`--cpus=${n}`], /not a number from 1 to 255, or a fraction/]),
    [['--vm', '--cpus', '1.5'], /takes a whole number/],
    [['--vm', '--root', '--pids', '9'], /could lift --pids/],
  ]) {
    const { status, stderr } = await runBox(host, flags, 'true');
    assert.match(stderr, pattern);
    assert.equal(status, 2);
  }
});
