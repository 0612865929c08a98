// Where things are in a box: real paths, second names, the home and --ro.

import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { describe, test } from 'node:test';
import tls from 'node:tls';

import { boxArgs, boxLines, expectCan, hostAtHome, startBox } from '../lib/box.mjs';
import { Host, isRoot, snapshot } from '../lib/jailbox.mjs';

const files = { 'a': 'text\n', '.env': 'A=hidden\n' };
const script = (text) => `#!/bin/sh\n${text}\n`;
const keptHome = (host, name) => path.join(host.state, 'boxes', name, 'home');

const users = { 'as the test\'s user': (t) => hostAtHome(t, files) };
if (isRoot) {
  users.unprivileged = (t) => hostAtHome(t, files, { unprivileged: true });
  users['as root, for the project\'s owner'] = (t) => {
    const host = hostAtHome(t, files, { unprivileged: true });
    host.user = {};
    fs.chownSync(host.home, 0, 0);
    return host;
  };
}

for (const [who, makeHost] of Object.entries(users)) describe(who, () => {
  test('the project and the home have their real paths and their second names', async (t) => {
    const host = makeHost(t);
    host.write('../../private', 'hidden');
    host.write('../sibling/a', 'hidden');
    await expectCan(host, ['--write'], {
      [`test "$(pwd -P) $HOME" = "${host.project} ${host.home}"`]: true,
      'test "$(getent passwd box | cut -d: -f6)" = "$HOME"': true,
      'test "$(ls -A ~) $(ls -A ..)" = "src app"': true,
      'grep -r hidden ~ /workspace /home/box': false,
      'echo 1 >/workspace/new && grep 1 new /home/box/src/app/new': true,
      'echo 2 >/home/box/new && grep 2 ~/new': true,
      'find /workspace -name a | grep . && find /home/box -name new | grep .': true,
    });
    assert.ok(!fs.existsSync(path.join(host.home, 'new')));
  });

  test('mount points leave nothing in a kept home, even after a crash', async (t) => {
    const host = makeHost(t);
    const flags = ['--name', 'a', ...['.sdk', '.tool', '.linked'].flatMap((name) => ['--ro', `${host.home}/${name}`])];
    host.write('../../.sdk/a', '');
    host.write('../../.tool', '');
    fs.symlinkSync('.sdk', path.join(host.home, '.linked'));
    const start = async () => {
      const box = startBox(host, flags, 'echo up; read x; cat a ~/.linked/a');
      await box.expect('up');
      return box;
    };
    const first = await start();
    await boxLines(host, flags, 'touch ~/kept');
    assert.equal(await first.end(''), 0, first.output);
    assert.deepEqual(fs.readdirSync(keptHome(host, 'a')), ['kept']);

    await (await start()).kill();
    await boxLines(host, ['--name', 'a'], 'touch ~/src/mine');
    assert.deepEqual(Object.keys(snapshot(keptHome(host, 'a'))), ['kept', 'src', 'src/mine']);
  });
});

test('a link in a kept home redirects no mount, and is back in its place afterwards', async (t) => {
  const host = hostAtHome(t, files);
  const elsewhere = path.join(host.root, 'elsewhere');
  host.write(`${elsewhere}/`);
  for (const [i, plant] of [`ln -s ${elsewhere} ~/src`, 'ln -s /usr ~/src', 'echo mine >~/src'].entries()) {
    await boxLines(host, ['--name', `n${i}`], `mv ~/src ~/old; ${plant}`);
    const before = snapshot(keptHome(host, `n${i}`));
    assert.deepEqual(await boxLines(host, ['--name', `n${i}`], 'pwd -P; cat a; ls ~'),
      [host.project, 'text', 'old', 'src', 'src.moved-by-jailbox']);
    assert.deepEqual(snapshot(keptHome(host, `n${i}`)), before);
    assert.ok('src' in before);
  }
  assert.deepEqual(fs.readdirSync(elsewhere), []);
});

test('a replaced file is masked under every name, though the box has moved the project', async (t) => {
  const host = hostAtHome(t, files);
  const box = startBox(host, [], `mv ~/src ~/moved; mkdir -p ~/src/app; echo up; read x
    for dir in . ~/moved/app /workspace /home/box/moved/app; do
      test -e $dir/.env || exit 1
      while grep -qs hidden $dir/.env; do :; done
    done; echo masked`);
  await box.expect('up');
  host.write('saved', 'A=hidden again\n');
  fs.renameSync(host.path('saved'), host.path('.env'));
  box.type('');
  await box.expect('masked');
});

test('a kept home whose files name /home/box and /workspace goes on working', async (t) => {
  const host = hostAtHome(t, files);
  const home = keptHome(host, 'old');
  fs.mkdirSync(host.state, { recursive: true, mode: 0o700 });
  host.write(`${home}/.local/bin/tool`, '#!/home/box/venv/bin/python\ncat /home/box/project/a\n', 0o755);
  host.write(`${home}/venv/bin/`);
  fs.symlinkSync('/bin/sh', `${home}/venv/bin/python`);
  fs.symlinkSync('/workspace', `${home}/project`);
  const before = snapshot(home);
  assert.deepEqual(await boxLines(host, ['--name', 'old'], 'tool'), ['text']);
  assert.deepEqual(snapshot(home), before);
});

test('HOME may be unset, absent, a link, or a directory that the box has its own of', async (t) => {
  const host = hostAtHome(t, files);
  const link = path.join(host.root, 'link');
  fs.symlinkSync('home', link);
  const account = os.userInfo().homedir;
  for (const [HOME, expected] of [[undefined, fs.existsSync(account) ? account : '/home/box'], [link, link],
    ['/', '/home/box'], ['/tmp', '/home/box'], ['/usr', '/home/box'], ['/bin', '/home/box'],
    ['/absent', '/home/box'], ['.', '/home/box']]) {
    const env = { HOME, XDG_STATE_HOME: path.join(host.root, 'state') };
    assert.deepEqual(await boxLines(host, [], 'echo ~; pwd; echo new >~/new; cat /home/box/new', { env }),
      [expected, host.project, 'new'], HOME);
  }
  await expectCan(host, [], { 'cat ~/src/app/a': true }, { env: { HOME: link } });
});

test('the shell is the user\'s, if the box has it', async (t) => {
  const host = hostAtHome(t);
  const [own, fallback] = [path.join(host.home, 'bin/mysh'), fs.existsSync('/bin/bash') ? '/bin/bash' : '/bin/sh'];
  host.write(own, script('echo mine'), 0o755);
  const flags = ['--ro', path.dirname(own)];
  for (const [SHELL, given, expected] of [['/bin/sh', [], '/bin/sh'], [own, flags, own], [own, [], fallback],
    ['/bin/false', [], fallback], ['sh', [], fallback]]) {
    assert.deepEqual(await boxLines(host, given, 'echo $SHELL; getent passwd box | cut -d: -f7', { env: { SHELL } }),
      [expected, expected]);
  }
  const { stdout } = await host.run('jailbox', ['box', host.project, '--no-net', ...flags], { env: { SHELL: own } });
  assert.equal(stdout, 'mine\n');
});

test('--ro works under the name given, below the home, and with the user\'s PATH', async (t) => {
  const host = hostAtHome(t);
  host.write('../../../store/nvm/v2/bin/tool', script('echo two'), 0o755);
  host.write('../../../store/other', 'hidden');
  host.write('../../.cargo/bin/cargo', script('mkdir -p "$CARGO_HOME/registry"'), 0o755);
  fs.symlinkSync('store', path.join(host.root, 'hop'));
  fs.symlinkSync('../hop/nvm', path.join(host.home, '.nvm'));
  await expectCan(host, ['--ro', '.nvm/', '--ro', `${host.home}/.cargo`], {
    '~/.nvm/v2/bin/tool': true,
    'tool': true,
    'cargo': true,
    'touch ~/.nvm/new || touch ~/.cargo/new': false,
    'touch ~/new': true,
    [`ls ${host.root}/hop/other`]: false,
  }, { cwd: host.home, env: { PATH: `${host.home}/.nvm/v2/bin:${process.env.PATH}` } });
});

test('a program or a virtual environment that leads out of the box names the path to add', async (t) => {
  const host = hostAtHome(t, { '.venv/bin/': '' });
  const at = (name) => path.join(host.home, name);
  host.write(at('apps/v1/bin/tool'), script('echo tool'), 0o755);
  host.write(at('pythons/3.12.1/bin/python3'), script('echo python'), 0o755);
  host.write(at('.local/bin/'));
  for (const [target, link] of [['v1', at('apps/now')], ['../../apps/now/bin/tool', at('.local/bin/tool')],
    ['3.12.1', at('pythons/3.12')], [at('pythons/3.12/bin/python3'), host.path('.venv/bin/python3')],
    ['python3', host.path('.venv/bin/python')]]) fs.symlinkSync(target, link);
  const run = (flags) => host.run('jailbox', boxArgs(host, ['--ro', at('.local/bin'), ...flags], 'tool; .venv/bin/python'));
  const advice = [...(await run([])).stderr.matchAll(/leads out of the box; to use it, add (--ro) (.*)/g)];
  assert.deepEqual(advice.map((match) => match[2]), [at('pythons/3.12'), at('apps/v1')]);
  const { stdout, stderr } = await run(advice.flatMap((match) => match.slice(1)));
  assert.equal(stdout, 'tool\npython\n');
  assert.doesNotMatch(stderr, /leads out/);
});

test('certificates show in a box and in a session, and keys in any form do not', async (t) => {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const bundle = `# Issuer: a\n${tls.rootCertificates.join('\n')}\n`;
  const shown = { 'cacert.pem': bundle.repeat(8), 'ca.CRT': bundle.replaceAll('\n', '\r\n') };
  const hidden = {
    'both.pem': bundle.repeat(8) + privateKey.export({ type: 'pkcs8', format: 'pem' }),
    'binary.pem': privateKey.export({ type: 'pkcs8', format: 'der' }),
    'large.cer': Buffer.concat([privateKey.export({ type: 'pkcs8', format: 'der' }), Buffer.alloc(1 << 20)]),
    'static.pem': `${bundle}-----BEGIN OpenVPN Static key V1-----\n0123\n`,
    'privkey.pem': bundle,
  };
  const host = new Host(t, { ...shown, ...hidden });
  for (const [name, content] of Object.entries({ ...shown, ...hidden })) host.write(`../copies/${name}`, content);
  const names = Object.keys({ ...shown, ...hidden });
  await expectCan(host, ['--ro', host.path('../copies')],
    Object.fromEntries(names.map((name) => [`cmp ${name} ../copies/${name}`, name in shown])));
  for (const name of names) {
    const { output } = await host.run('jailbox', ['call', host.project, 'get_file_info', `path=${name}`]);
    assert.equal(/excluded/.test(output), name in hidden, `${name}: ${output}`);
  }
});

test('with --tools-only, a tool takes a path under either name of the project', async (t) => {
  const host = hostAtHome(t, files);
  await host.session(['--write', '--standard']);
  const expected = { [`test -z "$(ls -A ${host.project})"`]: true };
  for (const dir of ['/workspace', host.project]) {
    for (const [file, found] of [['/workspace/a', true], ['/workspace//a', true], [host.path('a'), true],
      ['/workspacea', false], ['/workspace/../a', false], ['/workspace/.env', false]])
      expected[`jailbox call ${dir} read_file path=${file}`] = found;
  }
  expected['jailbox call /workspace list_directory path=/workspace'] = true;
  expected['jailbox call /workspace move_file source=/workspace/a destination=/workspace/b'] = true;
  await expectCan(host, ['--tools-only'], expected);
  assert.equal(host.read('b'), 'text\n');
  assert.match((await host.run('jailbox', ['call', host.project, 'read_file', 'path=/workspace/b'])).output, /outside/);
});

test('the path to add is never one that the project chose', async (t) => {
  const host = new Host(t, { '../py/bin/python': '', '.venv/bin/': '' });
  fs.chmodSync(host.path('../py/bin/python'), 0o755);
  fs.symlinkSync('../py', host.path('$(chosen)'));
  fs.symlinkSync(host.path('$(chosen)/bin/python'), host.path('.venv/bin/python'));
  const { stderr } = await host.run('jailbox', boxArgs(host, [], 'true'));
  assert.equal(stderr.match(/add --ro (.*)/)[1], host.path('../py'));
});
