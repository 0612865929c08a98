// The stored settings of jailbox-config(5): reading, saving and protecting them.

import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { boxArgs, boxLines, expectCan, hostAtHome } from '../lib/box.mjs';
import { isRoot } from '../lib/jailbox.mjs';

const fixture = fs.readFileSync(`${process.env.JBX_SRCDIR}/regress/fixtures/config-1`, 'utf8');
const HEAD = '# Settings for Jailbox; see jailbox-config(5).\nVersion 1\n\n';

function begin(t, text, options) {
  const host = hostAtHome(t, { 'a.txt': 'a\n', 'b.txt': 'b\n', 'src/c.txt': 'c\n' }, options);
  const file = `${host.home}/.config/jailbox/config`;
  const run = (args, more) => host.run('jailbox', args, more);
  if (text !== undefined) host.write(file, text, 0o644);
  return {
    host, file, run,
    scan: (...flags) => run(['scan', host.project, ...flags]),
    box: (flags, more) => run(boxArgs(host, flags, 'true'), more),
    explain: () => run(['config', 'explain', host.project]),
  };
}

// The lines that `config explain` has under one title, each as "SETTING @LINE".
function section({ status, stdout, output }, title) {
  assert.equal(status, 0, output);
  return stdout.split('\n\n').find((part) => part.startsWith(title)).trim().split('\n').slice(1)
    .map((line) => line.trim().replace(/ +~\/\.config\/jailbox\/config:/, ' @'));
}

const hidden = ({ stdout }) => stdout.split('\n').slice(0, -2).map((line) => line.split(' ')[0]);

test('version 1 opens whole, however it was saved', async (t) => {
  const { host, file, explain } = begin(t, fixture);
  const plain = await explain();
  assert.deepEqual(section(plain, 'A session'), ['Exclude *.sqlite @3', 'MaxWrites 100 @13, overridden by line 8',
    'Write yes @6', 'Standard yes @7', 'MaxWrites 7 @8', 'Exclude "tax returns" @9']);
  assert.deepEqual(section(plain, 'jailbox box'),
    ['Exclude *.sqlite @3', 'Env MODE=test @14', 'Exclude "tax returns" @9', 'NoNet yes @10']);
  assert.deepEqual(section(plain, 'jailbox run claude'), ['Exclude *.sqlite @3', 'Memory 4G @20', 'Env MODE=test @14',
    'Exclude "tax returns" @9', 'NoNet yes @10, overridden by line 24', 'WriteDirectly yes @23', 'AllowHost example.test @24']);
  assert.ok(section(plain, 'jailbox run codex').includes('NoNet yes @10'));

  for (const text of [`\ufeff${fixture.replaceAll('\n', '\r\n')}`, fixture.replaceAll('\n', '\r').trimEnd(),
    fixture.replaceAll('\t', '\u00a0 ').replaceAll(' yes', '\u00a0yes\u00a0'), fixture.replace('NoNet ', 'no-net = '),
    Buffer.from(fixture.replace('every', 'év'), 'latin1')]) {
    host.write(file, text);
    assert.equal((await explain()).output, plain.output);
  }
});

test('a mistake names its line and the way out', async (t) => {
  const { host, file, scan, explain } = begin(t);
  fs.symlinkSync(host.project, host.path('../link'));
  for (const [line, message] of [
    ['Exlude a', /did you mean Exclude/], ['Projekt /a', /begins with Project/], ['Uid x', /never stored/],
    ['sovguard_api_key=x', /config set/], ['Exclude a b', /one value/], ['Exclude', /needs a value/],
    ['Exclude “a b”', /curly quote/], ['Exclude "a', /closing quote/], ['Exclude a\u200b', /invisible/],
    ['Write maybe', /yes or no/], ['MaxReads lots', /not a whole number/], ['Memory 3', /not a size/],
    ['Exclude /a', /absolute/], ['Relay nowhere', /relay URL/], ['Version 2', /upgrade/], ['Ro sdk', /begins with \//],
    ['Ro ~/src/app/src', /through the project/], ['Project src', /must begin with/], ['Agent', /needs a name/],
    ['Project ~/src/link', /write the real path/], ['Agent a,b', /spaces between/], [`Exclude ${'a'.repeat(9000)}`, /8 KiB/],
    ['Project /a\n  Agent claude', /do not nest/], ['Agent claude\nWrite yes', /WriteDirectly/],
    ['Agent claude\nCpus many', /not a number/], ['NoNet\nAllowHost a.test', /contradicts NoNet on line 2/]]) {
    host.write(file, `# first\n${line}\n`, 0o644);
    const { status, stderr } = await explain();
    assert.equal(status, 2, line);
    assert.ok(stderr.includes(`${file}, line ${1 + line.split('\n').length}: `), stderr);
    assert.match(stderr, message);
  }
  for (const [text, message] of [[Buffer.from('\ufeffWrite\n', 'utf16le'), /save it as UTF-8/],
    ['#\n'.repeat(140000), /256 KiB/], ['Verbose\nGvisor no\n'.repeat(2001), /2000 settings/]]) {
    host.write(file, text);
    assert.match((await scan()).stderr, message);
  }
  assert.equal((await scan('--no-config')).status, 0);
});

test('flags come first, then the most specific block', async (t) => {
  const { host, file, scan } = begin(t, 'Project ~/src/app/\nExclude a.txt\nProject ~/**\nExclude none\nProject *\nExclude b.txt\n');
  assert.deepEqual(hidden(await scan()), ['a.txt']);
  assert.deepEqual(hidden(await scan('--exclude', 'b.txt')), ['a.txt', 'b.txt']);
  assert.deepEqual(hidden(await scan('--no-config')), []);

  fs.symlinkSync('src', `${host.home}/code`);
  host.write(file, 'Project ~/code/a*\nScope a.txt\nProject ~/src\nExclude src\n');
  assert.match((await scan()).stdout, /^0 hidden; 1 file visible/);
  assert.match((await scan('--scope', 'src')).stdout, /^0 hidden; 1 file visible/);
});

test('a session has the stored mode, unless a flag says otherwise', async (t) => {
  const { host, file, run } = begin(t);
  const write = async (...flags) => (await run(['call', host.project, 'write_file', 'path=new', 'content=x', ...flags])).status;
  host.write(file, 'Write\nStandard\n', 0o644);
  assert.deepEqual([await write(), await write('--readonly'), await write('--read'), await write('--supervised')], [0, 1, 1, 1]);
  host.write(file, 'Readonly\nStandard\nRelay http://127.0.0.1:1\n');
  assert.equal(await write('--write'), 0);
  const session = await host.session();
  assert.match(session.output, /settings +Readonly, Standard, Relay from ~\/.config\/jailbox\/config\n +mode +read-only/);
  await session.end();
});

test('stored settings never keep an agent from joining', async (t) => {
  const { host, file } = begin(t, 'Write\nExclude a.txt\nMaxReads 5\n');
  const alone = await host.agent();
  await alone.expect(/read-only, as the stored Write needs a console/);
  await alone.close();

  const session = await host.session(['--standard']);
  for (const text of [host.read(file), 'nonsense\n']) {
    host.write(file, text);
    const agent = await host.agent();
    await agent.ok('write_file', { path: 'new', content: text });
    await agent.fails('read_file', { path: 'a.txt' }, /exclu|hidden/i);
  }
  await session.end();
});

test('a resumed session keeps its rights, and stays away from SovGuard', async (t) => {
  const { host, file } = begin(t, 'NoSovguard\n');
  const options = { env: { SOVGUARD_API_KEY: 'made-up' } };
  await (await host.session([], options)).kill();
  host.write(file, 'NoSovguard\nWrite\nAllow .env\n');
  const session = await host.session(['--resume'], options);
  assert.match(session.output, /mode +read-only/);
  assert.doesNotMatch(session.output, /SovGuard/);
  await session.end();
});

test('a box has its own settings, and not the Write of a session', async (t) => {
  const { host, file, box, explain } = begin(t, 'Write\nEnv A=1\nEnv B=1\nEnv ABSENT\nSecret GONE=a.test\nAllowHost a.test\nAccel tcg\nExclude a.txt\n');
  const script = 'echo $JAILBOX_BOX $A $B; grep -cx a a.txt; true';
  assert.deepEqual(await boxLines(host, ['--env', 'B=2'], script), ['read-only 1 2', '0']);
  const { stderr } = await box([]);
  assert.match(stderr, /line 4: ABSENT is not set/);
  assert.match(stderr, /line 5: GONE is not set/);
  assert.match(stderr, /settings +Env, Secret, Accel, Exclude from/);

  host.write(file, 'WriteDirectly\n');
  assert.deepEqual(await boxLines(host, [], 'echo $JAILBOX_BOX'), ['write']);
  assert.deepEqual(section(await explain(), 'jailbox run'), ['WriteDirectly yes @1, unused: not in an Agent block']);
  host.write(file, 'WriteDirectly\nProject ~/src/app\nWriteDirectly no\n');
  assert.deepEqual(await boxLines(host, [], 'echo $JAILBOX_BOX'), ['read-only']);

  host.write(file, 'WriteDirectly\nExclude a.txt\n');
  const session = await host.session();
  assert.deepEqual(await boxLines(host, ['--tools-only'], 'echo $JAILBOX_BOX'), ['tools-only']);
  await session.end();
});

test('run saves for one agent, and writes directly only when told so for it', async (t) => {
  const { host, file, run } = begin(t, 'WriteDirectly\n');
  const sharing = async (...flags) =>
    (await run(['run', 'shell', host.project, '--no-net', '--no-toolchains', ...flags, '--', 'sh', '-c', 'echo $JAILBOX_BOX'])).stdout;
  assert.equal(await sharing(), 'draft\n');
  assert.equal(await sharing('--write', '--save'), 'write\n');
  assert.equal(host.read(file), 'WriteDirectly\n\nProject ~/src/app Agent shell\n\tNoNet yes\n\tNoToolchains yes\n\tWriteDirectly yes\n');
  assert.deepEqual([await sharing(), await sharing('--new')], ['write\n', 'draft\n']);
});

test('--save keeps the layout and the link, and repeats nothing', async (t) => {
  const { host, file, run } = begin(t);
  const save = (...flags) => run(['call', host.project, 'list_directory', 'path=.', '--save', ...flags]);
  const crlf = (text) => text.replaceAll('\n', '\r\n');
  const target = `${host.home}/dotfiles/jailbox`;
  host.write(target, crlf('Project ~/src/app # mine\n  maxreads=5 # few\n  Write\n  NoNet\n\n# next\nProject /x\n  Vm'), 0o640);
  host.write(`${path.dirname(file)}/`);
  fs.symlinkSync(target, file);

  assert.equal((await save('--max-reads', 'lots')).status, 2);
  for (let i = 0; i < 2; i++) {
    assert.equal((await save('--max-reads', '8', '--max-reads', '9', '--readonly', '--exclude', '#it\'s "a"')).status, 0);
    assert.equal(host.read(target), crlf('Project ~/src/app # mine\n  MaxReads 9 # few\n  # Write\n  NoNet\n  Readonly yes\n' +
      '  Exclude "#it\'s "\'"\'"a"\'"\'""\n\n# next\nProject /x\n  Vm'));
  }
  assert.ok(fs.lstatSync(file).isSymbolicLink());
  assert.equal(fs.statSync(target).mode & 0o777, 0o640);
});

test('saves at the same time lose nothing, whatever a project is called', async (t) => {
  const { host, run } = begin(t);
  const names = ['a*', 'ab', '[a] b\\', 'it\'s #1', 'Agent'];
  for (const [i, name] of names.entries()) for (const j of names.keys()) host.write(`../${name}/${j}`, `${i}`);
  await Promise.all(names.map((name, i) => run(['scan', host.path(`../${name}`), '--exclude', `${i}`, '--save'])));
  for (const [i, name] of names.entries()) assert.deepEqual(hidden(await run(['scan', host.path(`../${name}`)])), [`${i}`]);
});

test('--save stores lasting paths, and no secret', async (t) => {
  const { host, file, run, box } = begin(t, undefined, { unprivileged: true });
  const secret = randomBytes(6).toString('hex');
  const options = { cwd: host.project, env: { THING: secret } };
  host.write('../sdk/');
  assert.equal((await box(['--ro', 'absent', '--save'], options)).status, 1);
  assert.ok(!host.exists(file));

  const { status, stderr } = await box(['--ro', '../sdk', '--env', 'THING', '--env', `COPY=${secret}`,
    '--env', 'DB_PASS=x', '--env', 'MODE=dev', '--save'], options);
  assert.equal(status, 0, stderr);
  assert.match(stderr, /--env COPY is not saved/);
  await run(['scan', host.project, '--json', '--save']);
  assert.equal(host.read(file), `${HEAD}Project ~/src/app\n\tNoNet yes\n\tRo ~/src/sdk\n\tEnv THING\n\tEnv MODE=dev\n`);
  assert.equal(fs.statSync(file).mode & 0o777, 0o600);
});

test('no agent can write the settings in a repository of dotfiles', async (t) => {
  const layouts = {
    'a linked file': (host, dir) => [['cfg/jb', `${dir}/config`]],
    'a linked agent file': (host, dir) => [['cfg/jb', `${dir}/agents/mine`]],
    'a linked directory': (host, dir) => [['cfg/jb', dir]],
    'a link on the way': (host, dir) => [['cfg/jb', dir], [`${host.home}/real`, host.path('cfg/jb')]],
  };
  for (const [name, links] of Object.entries(layouts)) {
    const { host, file } = begin(t);
    host.write('cfg/');
    if (name.endsWith('file')) host.write('cfg/jb', '');
    for (const [target, link] of links(host, path.dirname(file))) {
      host.write(`${path.dirname(link)}/`);
      fs.symlinkSync(host.path(target), link);
    }
    host.write('other/jb', 'Write\n');

    const agent = await host.agent(['--no-config', '--write', '--standard', '--allow', '**']);
    await agent.ok('write_file', { path: 'cfg/vimrc', content: 'x' });
    await agent.ok('delete_file', { path: 'cfg/vimrc' });
    for (const [tool, args] of [['write_file', { path: 'cfg/jb', content: 'x' }], ['write_file', { path: 'cfg/JB/config', content: 'x' }],
      ['move_file', { source: 'other', destination: 'cfg/jb' }]])
      assert.ok((await agent.call(tool, args)).isError, `${name}: ${JSON.stringify(args)}`);
    await agent.close();
    await expectCan(host, ['--no-config', '--write', '--allow', '**'], {
      'echo >cfg/vimrc && mv cfg/vimrc other/': true,
      'test ! -L cfg/jb && echo Write >cfg/jb': false,
      'echo Write >cfg/jb/config': false,
      'rm -r cfg/jb': false,
      'ln -sfT ../other cfg/jb': false,
      'mv cfg moved': false,
    }, { env: { XDG_CONFIG_HOME: `${host.root}/xdg` } });
  }
});

test('a box that writes has their directory made first, and is refused only if mounts cannot keep them', async (t) => {
  const { host, file, box } = begin(t, undefined, { unprivileged: true });
  fs.symlinkSync(host.path('src'), `${host.home}/.config`);
  await expectCan(host, ['--write'], { 'mkdir -p src/vim': true, 'mkdir -p src/jailbox && echo >src/jailbox/config': false },
    isRoot ? { uid: 0, gid: 0, env: { XDG_STATE_HOME: `${host.root}/roots` } } : {});
  assert.equal(fs.statSync(path.dirname(file)).uid, fs.statSync(host.project).uid);

  assert.match((await box(['--write', '--nested'])).stderr, /with --nested.*src\/jailbox/);
  assert.match((await host.run('jailbox', ['box', path.dirname(file), '--no-net', '--write', '--', 'true'])).stderr, /is part of/);
  fs.symlinkSync(host.path('absent'), file);
  assert.match((await box(['--write', '--no-config'])).stderr, /lead to .*absent, which does not exist/);
});

test('one address does not cancel NoNet, which would open the internet', async (t) => {
  const { host, file, run, explain } = begin(t, 'NoNet\n');
  // The missing toolchain would stop a box that got past its settings.
  const start = (...flags) => run(['box', host.project, '--ro', 'absent', '--allow-addr', '127.0.0.1:1', ...flags, '--', 'true']);
  assert.match((await start()).stderr, /line 1: NoNet holds.*whole internet/);
  assert.match((await start('--allow-host', 'a.test')).stderr, /absent/);
  host.write(file, 'NoNet\nProject ~/src/app\nAllowAddr 127.0.0.1:1\n');
  assert.match((await explain()).stderr, /line 1: NoNet holds/);
  host.write(file, 'NoNet\nProject ~/src/app\nNoNet no\n');
  assert.match((await start()).stderr, /absent/);
});

test('nor make them, where XDG_CONFIG_HOME is in the project', async (t) => {
  const { host, run } = begin(t);
  host.write('other/jailbox/config', 'Exclude a.txt\n', 0o644);
  host.write('tree/cfg/jailbox/config', 'Write\n');
  const agent = await host.agent(['--write', '--standard'], { env: { XDG_CONFIG_HOME: host.path('xdg/cfg') } });
  await agent.fails('write_file', { path: 'xdg/cfg/jailbox/config', content: 'x' }, /only the buyer/);
  await agent.fails('write_file', { path: 'xdg', content: 'x' }, /only the buyer/);
  await agent.fails('move_file', { source: 'tree', destination: 'xdg' }, /only the buyer/);
  await agent.ok('write_file', { path: 'xdg/cfg/vim/vimrc', content: 'x' });

  assert.deepEqual(hidden(await run(['scan', '.'], { cwd: host.project, env: { XDG_CONFIG_HOME: 'other' } })), []);
  assert.deepEqual(hidden(await run(['scan', host.project], { env: { XDG_CONFIG_HOME: host.path('other') } })), ['a.txt']);
});

test('nor can a draft, which keeps the stored rules of its box', async (t) => {
  const { host, run } = begin(t);
  const options = { cwd: host.project, env: { XDG_CONFIG_HOME: host.path('xdg') } };
  host.write('xdg/jailbox/config', 'Draft\nAllow xdg/**\nExclude *.private\n', 0o644);
  const before = host.read('xdg/jailbox/config');
  for (const script of ['echo Write >>xdg/jailbox/config; echo >a.private', 'mv xdg moved; ln -s moved xdg']) {
    await boxLines(host, [], `${script}; echo $$ >>b.txt`, options);
    await run(['draft', 'apply'], options);
    assert.equal(host.read('xdg/jailbox/config'), before);
    assert.ok(fs.lstatSync(host.path('xdg')).isDirectory());
  }
  assert.deepEqual([host.exists('a.private'), host.read('b.txt').split('\n').length], [false, 4]);
});

test('a file that others could have written is refused', async (t) => {
  const { host, file, scan } = begin(t, 'Allow .env\n');
  for (const [place, loose, tight] of [[file, 0o666, 0o644], [path.dirname(file), 0o777, 0o755]]) {
    fs.chmodSync(place, loose);
    assert.match((await scan()).stderr, /other users can write/);
    fs.chmodSync(place, tight);
  }
  fs.linkSync(file, host.path('twin'));
  assert.match((await scan()).stderr, /hard link/);
  fs.rmSync(file);
  host.write(`${host.state}/boxes/a/home/config`, 'Allow .env\n', 0o644);
  fs.symlinkSync(`${host.state}/boxes/a/home/config`, file);
  assert.match((await scan()).stderr, /where boxes write/);

  if (!isRoot) return;
  const user = begin(t, undefined, { unprivileged: true });
  const asRoot = (...flags) => user.run(['scan', user.host.project, ...flags], { uid: 0, gid: 0 });
  assert.match((await asRoot('--exclude', 'a', '--save')).stderr, /another user's; set HOME/);
  user.host.write(user.file, 'Allow .env\n', 0o644);
  assert.match((await asRoot()).stderr, /belongs to another user/);
});
