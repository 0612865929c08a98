// `jailbox run`, with a made-up agent: its file, its program, its toolchains, its home and its draft.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import test from 'node:test';

import { CAN } from '../lib/box.mjs';
import { FIXTURE, ROBOT, robot, robotHost, runRobot, startRobot } from '../lib/run.mjs';

const IN_BIN = { '.local/bin/jbx-robot': ROBOT };
const homesOf = (host) => fs.readdirSync(path.join(host.state, 'boxes')).map((name) => path.join(host.state, 'boxes', name, 'home'));
const draftOf = ({ stderr }) => stderr.match(/^ +draft +(\w+)/m)[1];

test('an agent gets its arguments and variables, and the flags outrank them', async (t) => {
  const host = robotHost(t);
  const script = 'printf "%s\\n" "$1" "$2" "$PREPARED" "$ROBOT_SANDBOX" "$ROBOT_MODEL" "${OTHER-unset}"; exit 3';
  const plain = await runRobot(host, [], script, { env: { ROBOT_MODEL: 'big', OTHER: 'x' } });
  assert.deepEqual([plain.status, ...plain.lines], [3, '--yes', 'two words', 'in draft', 'off', 'big', 'unset']);
  assert.match(plain.stderr, /inside +no key and no login/);
  const flagged = await runRobot(host, [host.project, '--write', '--env', 'ROBOT_SANDBOX=on'], `echo two >a; ${script}`, { cwd: '/' });
  assert.deepEqual(flagged.lines.slice(2, 5), ['in write', 'on', '']);
  assert.equal(host.read('a'), 'two\n');
});

test('the agents are listed, and a mistake in a file is named with its line', async (t) => {
  const host = robotHost(t, { ...IN_BIN, '.config/jailbox/agents/robot~': 'x',
    '.config/jailbox/agents/codex': '\ufeffversion=1\r\ndescription Mine\r\nprogram jbx-none\r\n' });
  const list = await host.run('jailbox', ['run'], { cwd: host.project });
  assert.equal(list.status, 0, list.output);
  assert.deepEqual(list.stdout.match(/^[a-z]\S+/gm), ['claude', 'codex', 'gemini', 'opencode', 'robot', 'shell']);
  assert.match(list.stdout, /^codex +Mine +not installed\n[^]*^robot +A made-up agent +\/.*\/\.local\/bin\/jbx-robot$/m);
  for (const [text, pattern] of Object.entries({
    '# a\nProgram a': /line 2: an agent file starts with "Version 1"/,
    'Version 2\nFuture x': /line 1: Version: "2" is not 1/,
    'Version 1\nProgramm a': /line 2: unknown keyword "Programm"; did you mean Program\?/,
    'Version 1\nProgram a\nProgram b': /line 3: Program is given twice/,
    'Version 1\nProgram ./a': /line 2: Program: ".\/a" is not a program's name/,
    'Version 1\nCopy ~/a ~/../b': /line 2: Copy: "~\/..\/b" is not a plain path/,
    'Version 1\nSecret KEY': /line 2: Secret: "KEY" is not NAME=HOST/,
    'Version 1\nLogin ~/a 0': /line 2: Login: "0" is not a port/,
  })) {
    host.put('.config/jailbox/agents/robot', text);
    const { status, stderr } = await runRobot(host, [], 'true');
    assert.equal(status, 2);
    assert.match(stderr, pattern);
  }
  assert.match((await host.run('jailbox', ['run', '../robot'])).stderr, /there is no agent called "..\/robot"/);
});

test('a directory called run is still a project', async (t) => {
  const host = robotHost(t);
  host.write('run/');
  const session = host.start('jailbox', ['run', '--yes'], { cwd: host.project });
  await session.expect('Session active');
  assert.equal(await session.end(), 0);
  await robot(host, [], 'test -d run');
});

test('nothing in the project is taken for an agent or its file', async (t) => {
  const host = robotHost(t, { 'src/app/bin/jbx-robot': ROBOT, 'elsewhere/tool': ROBOT,
    'src/app/link': '-> ../../elsewhere/tool', 'links/jbx-robot': '-> ../src/app/link', 'src/jbx-robot': ROBOT });
  for (const dir of [host.path('bin'), 'bin', '..', path.join(host.home, 'links')]) {
    const { status, stderr } = await runRobot(host, [], 'true', { env: { PATH: `${dir}:${host.env.PATH}` } });
    assert.equal(status, 1);
    assert.match(stderr, /jbx-robot is not installed; install it with: get jbx-robot/);
    assert.equal(/passed over: the project could/.test(stderr), dir.startsWith('/'));
  }
  host.put('chosen/bin/jbx-robot', ROBOT);
  host.put('src/app/npmrc', 'prefix=~/chosen\n');
  host.put('.npmrc', '-> src/app/npmrc');
  assert.match((await runRobot(host, [], 'true')).stderr, /jbx-robot is not installed/);
  host.write('config/jailbox/agents/robot', 'Version 1\n');
  const { stderr } = await runRobot(host, [], 'true', { env: { XDG_CONFIG_HOME: host.path('config') } });
  assert.match(stderr, /agents\/robot is in the project/);
});

test('an agent is found as each installer leaves it, with its interpreter and no more', async (t) => {
  const script = '#!/usr/bin/env -S jbx-node --flag\n. "$(dirname "$(readlink -f "$0")")/../../dependency"\n';
  const node = '#!/bin/sh\nshift\nexec sh "$@"\n';
  const inPrefix = (prefix) => ({ [`${prefix}/bin/jbx-robot`]: '-> ../lib/node_modules/robot/bin/cli',
    [`${prefix}/lib/node_modules/robot/bin/cli`]: script, [`${prefix}/lib/node_modules/dependency`]: ROBOT,
    [`${prefix}/etc/npmrc`]: 'private' });
  for (const [files, dirs = []] of [
    [{ ...inPrefix('.nvm/versions/node/v10.0.0'), '.nvm/versions/node/v10.0.0/bin/jbx-node': node,
      '.nvm/versions/node/v9.0.0/bin/jbx-robot': '#!/bin/false' }],
    [{ ...inPrefix('npm [x]'), '.npmrc': 'a=private\r\nprefix=~/npm [x]\r\n', 'opt/bin/jbx-node': node, 'opt/lib/a': '',
      'opt/notes': 'private' }, ['opt/bin']],
    [{ ...inPrefix('.local'), '.local/bin/jbx-node': node, '.local/lib/other': 'private', '.local/bin/mine': 'private' }],
    [{ '.local/bin/jbx-robot': '-> ../share/robot/versions/2', '.local/share/robot/versions/2': ROBOT,
      '.local/share/robot/login': 'private' }],
    [{ '.robot/app/jbx-robot': '#!/bin/sh\n. ~/.robot/app/lib/main\n', '.robot/app/lib/main': ROBOT, '.robot/login': 'private' }],
    [{ '.local/share/mise/shims/jbx-robot': '-> ../../../bin/mise', '.local/share/mise/installs/robot/1/jbx-robot': ROBOT,
      '.local/bin/mise': '#!/bin/sh\nexec "$MISE_DATA_DIR/installs/robot/1/${0##*/}" "$@"\n' }, ['.local/share/mise/shims']],
  ]) {
    const host = robotHost(t, files);
    const PATH = [...dirs.map((dir) => path.join(host.home, dir)), host.env.PATH].join(':');
    const { lines } = await robot(host, [], 'grep -rl private ~; jbx-robot "echo again"', { env: { PATH } });
    assert.deepEqual(lines, ['again'], Object.keys(files)[0]);
  }
});

for (const unprivileged of [false, true]) {
  test(`toolchains work, read-only, with no credential and no way to the host (${unprivileged ? 'user' : 'as is'})`, async (t) => {
    const host = robotHost(t, { ...IN_BIN, '.cargo/bin/jbx-cargo': '#!/bin/sh\ncat "$RUSTUP_HOME/toolchains/stable/name"\n',
      '.cargo/credentials.toml': 'private', '.rustup/toolchains/stable/name': 'stable\n',
      'moved/shims/jbx-python': '#!/bin/sh\ncat "$PYENV_ROOT/version"\n', 'moved/version': '3.99\n',
      'moved/versions/3.99/pip.conf': 'private', 'moved/versions/3.99/lib/a': '', '.tool-versions': 'nodejs 22\n',
      '.sdkman/candidates/maven/3/conf/settings.xml': 'private', '.sdkman/candidates/gradle/8/init.d/a.gradle': 'private',
      'moved/plugins/a/.git/config': 'private', 'moved/versions/conda/.condarc': '-> lib/rc', 'moved/versions/conda/lib/rc': 'private',
      '.asdf/installs/rust/1/credentials.toml': 'private', '.deno/bin': '-> ../.ssh', '.ssh/config': 'private',
      '.local/bin/mine': 'private', 'bin/mine': 'private' }, { unprivileged });
    const socket = path.join(host.home, '.rustup/toolchains/socket');
    const server = net.createServer((client) => client.end());
    t.after(() => server.close());
    await once(server.listen({ path: socket, writableAll: true }), 'listening');
    const dial = `perl -MIO::Socket::UNIX -e "exit !IO::Socket::UNIX->new(q(${socket}))"`;
    execFileSync('sh', ['-c', dial]);
    const env = { NPM_CONFIG_PREFIX: `${host.home}/.local`, GOPATH: host.home,
      PYENV_ROOT: path.join(host.home, 'moved'), PATH: `${host.home}/moved/shims:${host.home}/.cargo/bin:${host.env.PATH}` };
    const { lines, stderr } = await robot(host, [], `${CAN} jbx-cargo; jbx-python; cat ~/.tool-versions; grep -rls private ~
      can 'touch ~/.rustup/toolchains/a'; can 'mkdir ~/.cargo/registry'; can 'test -S ${socket}'; can '${dial}'`, { env });
    assert.deepEqual(lines, ['stable', '3.99', 'nodejs 22', 'no', 'yes', 'yes', 'no']);
    assert.match(stderr, /toolchains asdf, pyenv, rustup, cargo, sdkman\n/);
    await robot(host, ['--no-toolchains'], '! test -e ~/.rustup/toolchains', { env });
  });
}

test('settings are copied without their secrets, and a login never', async (t) => {
  const token = `ghp_${randomBytes(18).toString('hex')}`;
  const host = robotHost(t, { ...IN_BIN, '.robot/login': '{"a":"private"}', '.robot/skills/login.md': '-> ../login',
    '.robot/settings.json': `\ufeff{ // private\r\n"model": "big-4-20260101", "apiKey": "private", "projects": { "/private": 1 },
      "env": { "ANY": "private", "LIMIT": "4096", "A_URL": "https://proxy.test/v1", "B_URL": "https://a:private@b.test", "C": "\${C}" },
      "mcp": { "args": ["-y", "--token", "private", "X_KEY=private", "Authorization: Bearer private", "${token}"],
        "url": "https://a.test/?k=private", "headers": { "X-Id": "private", "Authorization": "Bearer $D" } },
      "secrets": { "db": "private" }, "auth": { "type": "api-key" }, "deny": ["Bash(gh auth:*)"], }`,
    '.robot/config.toml': `max_tokens = 5 # private\nnote = """a\nb"""\n[providers.a]\nenv_key = "A_KEY"\nbearer_token = 'private'
      env.B = "private"\n[mcp.b.env]\nC = "private"\n[projects."/private"]\nlevel = 1\n`,
    '.robot/RULES.md': `Be brief.\nUse ${token}\n`, '.robot/skills/a/run': '#!/bin/sh\necho ran\n', '.robot/skills/a/.env': 'private',
    '.robot/skills/a/deep': '-> ../../../notes', notes: 'private', '.robot/skills/bad.json': '{"a": "private"',
    '.robot/skills/linked': '-> ../../dotfiles', 'dotfiles/b.md': 'mine\n', '.robot/skills/own': '-> ../../src/app/a',
    '.robot/skills/ssh': '-> ../../.ssh', '.ssh/config': 'private', '.robot/skills/net.md': '-> ../../.netrc', '.netrc': 'private',
    '.robot/skills/up': '-> ..', '.robot/history': 'private', '.robot/skills/codex': '-> ../../.codex', '.codex/history': 'private',
    '.robot/skills/config': '-> ../../.config', '.config/other': 'private', '.robot/skills/a/client.p12': 'private' });
  const { lines, stderr } = await robot(host, [], `grep -rl -e private -e ${token.slice(4)} ~; cd ~/.robot; skills/a/run; find skills -type f | sort`);
  assert.deepEqual(lines, ['ran', 'skills/a/run', 'skills/linked/b.md']);
  const copy = (name) => fs.readFileSync(path.join(homesOf(host)[0], '.robot', name), 'utf8');
  assert.deepEqual(JSON.parse(copy('settings.json')), { model: 'big-4-20260101',
    env: { LIMIT: '4096', A_URL: 'https://proxy.test/v1', C: '${C}' },
    mcp: { args: ['-y', '--token'], headers: { Authorization: 'Bearer $D' } },
    secrets: {}, auth: { type: 'api-key' }, deny: ['Bash(gh auth:*)'] });
  assert.equal(copy('config.toml'), 'max_tokens = 5\nnote = """a\nb"""\n\n[providers.a]\nenv_key = "A_KEY"\n\n[mcp.b.env]\n');
  assert.match(copy('RULES.md'), /^Be brief/);
  assert.match(stderr, /settings.json leaves out apiKey, ANY, B_URL, args, url, X-Id, db\n/);
  assert.match(stderr, /bad.json is not copied: it is not JSON/);
  assert.match(stderr, /own is not copied: a box could have written it/);
});

test('a wrapper script that holds a key is not taken unasked', async (t) => {
  const host = robotHost(t, { '.local/bin/jbx-robot': ROBOT.replace('\n', `\nexport GH_TOKEN=ghp_${randomBytes(18).toString('hex')}\n`) });
  const { status, stderr } = await runRobot(host, [], 'true');
  assert.equal(status, 1);
  assert.match(stderr, /jbx-robot seems to hold a key/);
  await robot(host, ['--ro', path.join(host.home, '.local/bin/jbx-robot')], 'true');
});

test("the host's changes reach the copies, through no link; the box's stay otherwise", async (t) => {
  const host = robotHost(t, { ...IN_BIN, 'moved/RULES.md': 'one\n', 'moved/skills/a': 'one\n', 'moved/skills/b': 'one\n',
    'moved/settings.json': '1', 'victim/a': 'safe\n' }, { unprivileged: true });
  host.env.ROBOT_HOME = path.join(host.home, 'moved');
  await robot(host, [], 'cd ~/.robot; echo box | tee skills/a skills/b >RULES.md; ln -sf ~/victim/a settings.json');
  host.put('moved/skills/a', 'two\n');
  host.put('moved/settings.json', '22');
  fs.rmSync(path.join(host.home, 'moved/skills/b'));
  const second = await robot(host, [], 'cd ~/.robot; cat RULES.md skills/* settings.json; rm -r skills; ln -s ~/victim skills');
  assert.deepEqual(second.lines, ['box', 'two', '22']);
  assert.match((await robot(host, [], 'true')).stderr, /skills\/a is not copied: a link or a file is in the way/);
  assert.equal(host.read(path.join(host.home, 'victim/a')), 'safe\n');

  // This record names a file that the host no longer has.
  fs.rmSync(path.join(host.home, 'moved/RULES.md'));
  fs.copyFileSync(new URL('copied/robot', FIXTURE), path.join(homesOf(host)[0], '../copied/robot'));
  await robot(host, [], '! test -e ~/.robot/RULES.md');
});

test('each project has a home of its own, which box list and box rm know', async (t) => {
  const host = robotHost(t, { ...IN_BIN, 'other/app/a': '' });
  await robot(host, [], 'mkdir ~/.robot; echo token >~/.robot/login');
  assert.match((await robot(host, [], 'test -s ~/.robot/login')).stderr, /INSIDE +the login made in this box/);
  await robot(host, [path.join(host.home, 'other/app')], '! test -e ~/.robot/login');
  const names = (await host.run('jailbox', ['box', 'list'])).stdout.match(/^robot-app-\w{16}/gm);
  assert.equal(names.length, 2);
  assert.equal((await host.run('jailbox', ['box', 'rm', ...names])).status, 0);
  await robot(host, [], '! test -e ~/.robot/login');
});

test("an agent's open draft is continued, unless it is in use or --new is given", async (t) => {
  const host = robotHost(t);
  const first = draftOf(await robot(host, [], 'echo two >a'));
  const running = startRobot(host, [], 'cat a; read x');
  await running.expect('two\n');
  assert.equal(draftOf(running), first);
  const beside = await robot(host, [], 'cat a');
  assert.deepEqual(beside.lines, ['one']);
  assert.match(beside.stderr, new RegExp(`draft ${first} is in use`));
  await running.end('');
  assert.deepEqual((await robot(host, ['--new'], 'cat a')).lines, ['one']);
  const shell = await host.run('jailbox', ['run', 'shell', '--no-net', '--', 'sh', '-c', 'cat a; echo "${ROBOT_KEY-none}"'],
    { cwd: host.project, env: { ROBOT_KEY: randomBytes(16).toString('hex') } });
  assert.equal(shell.stdout, 'one\nnone\n');
  assert.equal(host.read('a'), 'one\n');
});
