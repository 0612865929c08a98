// Git in the box, in a sealed lab. The same commands outside are the control.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { boxArgs, boxLines, expectCan, hostAtHome, startBox } from '../lib/box.mjs';
import { DATES, IDENTITY, outside, repository, serveRemote } from '../lib/git.mjs';
import { Host, bindir } from '../lib/jailbox.mjs';
import { enterLab } from '../lib/lab.mjs';

await enterLab();

const inside = (host, script, flags = ['--write']) => boxLines(host, flags, `set -e; ${DATES}${script}`);

async function banner(host, script, flags = []) {
  return (await host.run('jailbox', boxArgs(host, flags, script))).stderr;
}

const DAY = `git reset -q --hard; git status --porcelain; git switch -qc topic
  echo two >>a; git diff --stat; git stash -q; git status --porcelain; git stash pop -q; git commit -qam two
  git worktree add -q .wt main; (cd .wt; echo two >>sub/b; echo A=1 >.env.test.example; git add -A; git commit -qm three)
  git rebase -q main; echo junk >a; git reset -q --hard; echo new >c; git add -A; git commit -qm four
  git gc -q; git push -q origin topic; git status --porcelain; git log --format='%H %an %ae'`;

test('a git day gives the same commits inside as outside', async (t) => {
  const [boxed, control] = [await repository(t, { '.gitignore': '.wt\n' }), await repository(t, { '.gitignore': '.wt\n' })];
  await serveRemote(t, control);
  const lines = await inside(boxed, DAY, ['--write', ...await serveRemote(t, boxed)]);
  assert.deepEqual(lines, await outside(control, DAY));
  assert.match(lines.at(-1), / A "B" C a@b.test$/);
  const after = 'git status --porcelain; git -C .wt status -sb; git -C ../remote.git rev-parse topic; git fsck; cat .env.test';
  assert.deepEqual(await outside(boxed, after), await outside(control, after));
});

for (const [state, script, init] of [
  ['differs from the index', 'echo MORE=SECRET >>.env.test; echo >.ssh/id; chmod +x sub/*.key'],
  ['was touched', 'touch -d 2001-01-01 .env.test .ssh/id'],
  ['is racily clean', 'touch -d 2001-01-01 .git/index'],
  ['changed within the second', `touch -d '2040-01-01 00:00:00.1' .env.test; git add .env.test
    echo KEY=SECREX >.env.test; touch -d '2040-01-01 00:00:00.2' .env.test`],
  ['has no size in the index', 'git read-tree HEAD'],
  ['is untracked and not ignored', 'echo A=SECRET >.env; mkdir .aws; echo >.aws/a; echo >"sub/a b.pem"'],
  ['is in an index of version 4 with SHA-256', 'git update-index --index-version 4', '--object-format=sha256'],
]) {
  test(`a masked file that ${state} is never shown or committed`, async (t) => {
    const host = await repository(t, {}, script, init);
    const truth = 'git --no-optional-locks status --porcelain';
    const before = await outside(host, truth);
    assert.deepEqual(await inside(host, 'git status --porcelain 2>&1; cd /workspace; git diff 2>&1', []), []);
    assert.deepEqual(await inside(host, `exec 2>&1; git status --porcelain; echo two >>a; git stash -qu; git stash pop -q
      git add -A; git add --renormalize .; git commit -qam two; git reset -q --hard; git diff --name-only HEAD~`), ['a']);
    assert.deepEqual(await outside(host, truth), before);
  });
}

test('a stand-in cannot be added by force, nor to a repository that is made inside', async (t) => {
  const host = new Host(t, { '.env': 'A=1\n', 'a': '' });
  assert.deepEqual(await inside(host, 'git init -q; git add -A; ! git add -f .env; git ls-files'), ['a']);
});

test('the banner names the masked files that are in the history', async (t) => {
  const host = await repository(t, {}, 'echo A=1 >.env; echo MORE=1 >>.env.test');
  assert.match(await banner(host, 'true'), /in git's history:\n +\.env\.test, \.ssh\/id, sub\/odd \[name\]\.key\n.*cut.*\n +\.env\.test\n/);
  await outside(host, 'git update-index --split-index');
  assert.match(await banner(host, 'true'), /split or damaged/);
});

test('only an allowlist of the configuration gets in, includes too', async (t) => {
  const host = await repository(t, { '.a-config': '[tool]\nx=SECRET\n[pull]\nrebase=true\n[include]\npath=.git/deep\n' },
    `git config http.proxy bob:SECRET@host:8080; git config tool.api-key SECRET; git config include.path ../.a-config
    git remote add origin https://me:SECRET@git.test/a.git; printf '[a]\\nb=SECRET\\n[core]\\nabbrev=9' >.git/deep`);
  await expectCan(host, ['--write'], {
    'git config -l | grep SECRET || grep -r SECRET . /etc/gitconfig /run/jailbox/git': false,
    'test "$(git config pull.rebase) $(git config core.abbrev)" = "true 9"': true,
    'test "$(git remote get-url origin)" = https://git.test/a.git': true,
    'git diff --quiet': true,
    'echo >>.git/deep || echo >>.a-config': false,
  });
});

test('the identity is the one that git would choose outside', async (t) => {
  const host = await repository(t, { '../home/.gitconfig': `${IDENTITY}[includeIf "gitdir:project/"]\npath = ~/work
    [includeIf "gitdir:~/other/"]\npath = more\n`, '../home/work': '\ufeff[User]\r\n EMail = w@b.test ; at work\r\n' });
  const script = 'git var GIT_AUTHOR_IDENT';
  assert.deepEqual(await inside(host, script, []), await outside(host, script));
  assert.match((await outside(host, script))[0], /w@b.test/);
});

test('prune and gc leave the host\'s worktrees intact', async (t) => {
  const host = await repository(t, {}, `git worktree add -q --detach ../wt; git worktree add -q hidden; cd ../wt
    echo two >a; git commit -qam two; echo three >a; git add a`);
  await inside(host, 'git worktree prune; git -c gc.worktreePruneExpire=now gc -q --prune=now', ['--write', '--exclude', './hidden']);
  assert.deepEqual(await outside(host, 'git -C hidden status -s; cd ../wt; git fsck; git status -s; git show :a'), ['M  a', 'three']);
});

for (const dir of ['.', 'sub']) {
  test(`so does prune with a worktree that the host adds meanwhile, in a box on ${dir}`, async (t) => {
    const host = await repository(t);
    const main = host.project;
    host.project = host.path(dir);
    const box = startBox(host, ['--write'], `set -e; git worktree add -q /tmp/own; echo up; read x
      while test -w ${main}/.git/worktrees/late/gitdir; do :; done; git worktree prune; git worktree remove /tmp/own`);
    await box.expect('up');
    await outside(host, 'git worktree add -q ../late', main);
    assert.equal(await box.end(''), 0, box.output);
    assert.deepEqual(await outside(host, 'git -C ../late status -sb; ls .git/worktrees', main), ['## late', 'late']);
  });
}

test('gc deletes nothing that only a masked ref keeps', async (t) => {
  const host = await repository(t, {}, `git switch -qc private/x; git commit -q --allow-empty -m two; git switch -q main
    rm -r .git/logs`);
  await inside(host, 'git gc -q --prune=now', ['--write', '--exclude', 'private']);
  assert.deepEqual(await outside(host, 'git log -1 --format=%s private/x'), ['two']);
});

const WORK = `git status --porcelain; echo two | tee -a a b; git stash -q; git stash pop -q; git add -A; git commit -qam two
  git reset -q --hard; git status --porcelain; git show --format=%H --name-status`;

for (const [layout, script, dir, gitDir] of [
  ['a linked worktree', 'git worktree add -q ../wt', '../wt', '.git'],
  ['a submodule', `git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib lib`, 'lib', '.git/modules/lib'],
  ['a subdirectory', '', 'sub', '.git'],
  ['a linked worktree\'s subdirectory', 'git worktree add -q ../wt', '../wt/sub', '.git'],
]) {
  test(`git works in ${layout}, and the main checkout stays out of sight`, async (t) => {
    const make = async () => {
      const host = await repository(t, { '.gitignore': '*.log\n' }, `ln -s a link; git add link; git commit -qm link
        git worktree add -q ../other; ${script}
        echo SECRET >untracked; echo SECRET >a; git -C ${dir} config tool.key SECRET; echo >${dir}/x.log
        echo true >${dir}/hook; ln -s "$PWD/${dir}/hook" ${gitDir}/hooks/post-merge; git -C ${dir} add hook
        git -C ${dir} commit -qm hook`);
      [host.main, host.project] = [host.project, host.path(dir)];
      return host;
    };
    const [host, control] = [await make(), await make()];
    const git = path.join(host.main, gitDir);
    await expectCan(host, [], { 'git log && git status': true, [`touch ${git}/new`]: false });
    await expectCan(host, ['--write', '--root'], {
      [`grep -r SECRET ${host.root}`]: false,
      [`echo >${git}/hooks/pre-commit || echo >>${git}/config || mv ${git}/hooks ${git}/x || echo >hook`]: false,
      'git worktree prune': true,
    });
    await expectCan(host, ['--exclude', '.git'], { [`ls ${git}`]: false });
    assert.deepEqual(await outside(host, 'git status -s; cat a', host.main), await outside(control, 'git status -s; cat a', control.main));

    // Outside, a commit would take the change to the main checkout along.
    await outside(control, 'git restore a; rm untracked', control.main);
    assert.deepEqual(await inside(host, WORK), await outside(control, WORK));
    assert.deepEqual(await outside(host, 'git diff --name-only; git -C ../other status -s', host.main),
      ['a', ...dir === 'lib' ? ['lib'] : []]);
    assert.match(await banner(host, `echo >${git}/config.worktree`, ['--write']), /whole history[^]*WARNING[^]*config\.worktree/);
  });
}

test('a box on the superproject commits in a submodule that has a masked file', async (t) => {
  const host = await repository(t, {}, 'git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib lib');
  assert.deepEqual(await inside(host, 'cd lib; echo two >a; git commit -qam two; git diff --name-only HEAD~'), ['a']);
});

test('nothing in a project gets another directory mounted', async (t) => {
  const host = await repository(t, {}, 'git worktree add -q ../wt; mkdir untracked');
  const main = host.project;
  const forged = path.join(host.root, 'forged');
  host.project = path.join(host.root, 'hostile');
  for (const [name, text] of Object.entries({ 'own/commondir': `${main}/.git`, 'own/HEAD': 'ref: refs/heads/main',
    'own/gitdir': host.path('.git'), '../forged/HEAD': '', '../forged/objects/': '',
    '../forged/worktrees/a/gitdir': host.path('.git') })) host.write(name, text);
  const unreachable = { [`ls ${main}/.git || ls ${forged}`]: false };
  for (const target of [`${main}/.git`, `${main}/.git/worktrees/wt`, 'own', `${forged}/worktrees/a`]) {
    host.write('.git', `gitdir: ${target}\n`);
    await expectCan(host, [], unreachable);
  }
  assert.match(await banner(host, 'true'), /the repository is left out/);
  for (const target of ['../wt/.git', `${main}/.git`]) {
    fs.rmSync(host.path('.git'));
    fs.symlinkSync(target, host.path('.git'));
    await expectCan(host, [], unreachable);
  }
  host.project = path.join(main, 'untracked');
  await expectCan(host, [], unreachable);

  // Nor is the repository of the user's dotfiles a project's.
  host.project = path.join(main, 'sub');
  await expectCan(host, [], unreachable, { env: { HOME: main } });
});

test('a forged index tells nothing of the host\'s files', async (t) => {
  const host = await repository(t, {}, `mkdir .aws; ln -s ../../home .aws/home; ln -s SECRET ../home/link
    git update-index --add --cacheinfo "120000,$(git rev-parse :a),.aws/home/link"`);
  assert.deepEqual(await inside(host, 'readlink .aws/home/link', []), ['x']);
});

test('the end names what git could not change, and the advice mends it', async (t) => {
  const host = await repository(t, { '.vscode/settings.json': '{}\n' },
    'git switch -qc B; echo "{ }" >.vscode/settings.json; echo B=2 >.env.test; echo 2 >a; git commit -qam B; git switch -q main');
  assert.doesNotMatch(await banner(host, 'git commit --allow-empty -m empty', ['--write']), /Held back/);
  assert.match(await banner(host, 'git switch B; git status; git remote add origin https://a.test/', ['--write']),
    /Held back.*\n.*git restore.*\n {2}\.env\.test\n {2}\.vscode\/settings\.json\nHeld back.*configuration.*\n.*git remote add/);
  assert.deepEqual(await outside(host, 'git restore .env.test .vscode/settings.json; git status -sb'), ['## B']);

  host.project = host.path('sub');
  assert.match(await banner(host, 'git switch main; git commit -am nothing', ['--write']), /Held back[^]*project\/a\n/);
  assert.deepEqual(await outside(host, 'git log -1 --format=%s'), ['empty']);
});

test('a link that is named like one of git\'s files uncovers nothing', async (t) => {
  const host = await repository(t, {}, 'echo A=SECRET >.env; echo https://me:SECRET@git.test >.git/credentials');
  for (const [dir, target] of [['.', '../.env'], ['sub', 'credentials']]) {
    await outside(host, `ln -sf ${target} .git/gitdir`);
    const { project } = host;
    host.project = host.path(dir);
    await expectCan(host, [], { [`grep -r SECRET ${project}`]: false });
    host.project = project;
  }
});

for (const dir of ['.', 'sub']) {
  test(`no stand-in is committed under the home's second name, in a box on ${dir}`, async (t) => {
    const host = hostAtHome(t, { '.env.test': 'A=SECRET\n', 'a': 'one\n', 'sub/b': 'one\n', 'sub/.env': 'A=SECRET\n' });
    await outside(host, 'git init -q; git add .env.test a sub/b');
    const before = await outside(host, 'git ls-files -s :/');
    const top = host.project;
    host.project = host.path(dir);
    await inside(host, 'cd /home/box/src/app; git add -A; git add --renormalize .', ['--write', '--name', 'kept']);
    assert.deepEqual(await outside(host, 'git ls-files -s :/', top), before);
  });
}

test('git-crypt\'s keys are masked', async (t) => {
  const host = await repository(t, {}, 'mkdir -p .git/git-crypt/keys; echo SECRET >.git/git-crypt/keys/default');
  await expectCan(host, [], { 'grep -r SECRET .git': false });
  host.project = host.path('sub');
  await expectCan(host, [], { 'git log': true, 'grep -r SECRET ../.git': false });
});

test('a file of the project that an outer repository includes shows no secret', async (t) => {
  const host = await repository(t, { 'sub/more': '[tool]\nx=SECRET\n' }, 'git config include.path ../sub/more');
  host.project = host.path('sub');
  await expectCan(host, ['--write'], { 'git diff --quiet': true, 'grep SECRET more': false, 'echo >>more': false });
});

for (const [dir, rule, file] of [['.', '* filter=own', '.gitattributes'], ['sub', '* filter=own', '.gitattributes'],
  ['../wt', '*.key !filter', 'sub/.gitattributes'], ['.', '* filter=own', '.git/info/attributes']]) {
  test(`"${rule}" in ${file} gets no stand-in committed, in a box on ${dir}`, async (t) => {
    const host = await repository(t, {}, `echo '${rule}' >${file}; echo junk >>.git/info/exclude; echo >sub2
      git add -A; git commit -qm two --allow-empty; git worktree add -q ../wt`);
    host.project = host.path(dir);
    assert.deepEqual(await inside(host, `exec 2>&1; echo >junk; git add -A; git add --renormalize :/; git gc -q
      git diff --cached --name-only; git check-attr filter b`), [`b: filter: ${rule.includes('own') ? 'own' : 'unspecified'}`]);
  });
}

test('a box that could not outrank a filter does not start', async (t) => {
  const host = await repository(t, { '.gitattributes': '* filter=own\n' }, 'rm -r .git/info');
  assert.match(await banner(host, 'echo started >&2', ['--write']), /^[^\n]*\.git\/info must be a directory[^\n]*\n$/);
});

test('an include that a box has written makes the next one open no device or pipe', async (t) => {
  const host = await repository(t, {}, 'printf "[include]\\npath=/dev/stdin\\n" >.git/config.worktree');
  host.project = host.path('sub');
  const { stdout } = await host.run('/bin/sh', ['-c', 'echo typed | "$@"', 'sh', path.join(bindir, 'jailbox'),
    ...boxArgs(host, ['--quiet'], 'cat')]);
  assert.equal(stdout, 'typed\n');
});
