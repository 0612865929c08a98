// A draft's commits arrive as branches, with nothing of the box's run on the host.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { boxArgs } from '../lib/box.mjs';
import { draft, draftIds, inDraft, outside, repository } from '../lib/git.mjs';
import { Host, descendants, isRoot, snapshot, until } from '../lib/jailbox.mjs';

const COMMIT = 'echo more >>b; git add -A; git commit -qm agent';
const BRANCHES = 'git for-each-ref --format="%(refname:short) %(subject)" refs/heads/jailbox';

// Work in a draft, and apply it.
async function arrive(host, script, flags) {
  const { lines } = await inDraft(host, script, flags);
  const [id] = draftIds(host);
  return { id, lines, ...await draft(host, 'apply') };
}

// Work in a draft, and return its box's summary, which has checked the commits as an apply does.
async function summary(host, script, flags = ['--draft']) {
  const { status, stderr } = await host.run('jailbox', boxArgs(host, flags, `set -e; ${script}`));
  assert.equal(status, 0, stderr);
  return stderr;
}

// Run the command that the output gives after `words`.
const follow = (host, output, words) => outside(host, output.match(`${words}: (git .*)`)[1]);

for (const [layout, script, dir, init, options] of [
  ['SHA-256, packed refs and a detached HEAD, as an ordinary user', 'git gc -q; git switch -q --detach', '.',
    '--object-format=sha256', { unprivileged: true }],
  ['a linked worktree of a shallow, partial clone', `git commit -q --allow-empty -m two; git config uploadpack.allowFilter true
    git clone -q --depth 1 --filter=blob:none "file://$PWD" ../clone; git -C ../clone worktree add -q ../wt`, '../wt'],
  ['a subdirectory of a submodule', 'git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib lib', 'lib/sub'],
]) {
  test(`commits arrive, and the advice adopts them: ${layout}`, async (t) => {
    const host = await repository(t, {}, script, init, options);
    host.project = host.path(dir);
    const { id, lines: [commit], status, output } = await arrive(host, `${COMMIT}; git rev-parse HEAD`);
    assert.equal(status, 0, output);
    assert.doesNotMatch(output, /WARNING/);
    assert.deepEqual(draftIds(host), []);
    assert.deepEqual(host.log('branch').map((entry) => [entry.status, entry.ref, entry.commit]),
      ['intended', 'ok'].map((state) => [state, `refs/heads/jailbox/${id}`, commit]));
    await follow(host, output, 'touching no file');
    assert.deepEqual(await outside(host, 'git fsck --strict --no-dangling; git status -s; git rev-parse HEAD'), [commit]);
  });
}

test('a repository made in a project that has none is announced', async (t) => {
  const host = new Host(t, { '../home/.gitconfig': '[user]\nname = a\nemail = a@b.test\n' });
  assert.match(await summary(host, 'git init -q; git commit -q --allow-empty -m agent'), /other repositories.*\n +\.git\n[^]*is kept/);
});

test('root applies to another owner\'s unborn repository, which stays theirs', { skip: !isRoot }, async (t) => {
  const host = new Host(t, {}, { unprivileged: true });
  await outside(host, 'git init -q');
  const { user } = host;
  const home = new Host(t, { '../home/.gitconfig': '[user]\nname = a\nemail = a@b.test\n' });
  home.project = host.project;
  const { id, status, output } = await arrive(home, COMMIT);
  assert.equal(status, 0, output);
  await follow(host, output, 'touching no file');
  assert.deepEqual(await outside(host, `find . ! -uid ${user.uid}; git status -s; ${BRANCHES}`), [`jailbox/${id} agent`]);
});

test('branches, tags, stashes and worktrees arrive under safe names, and no hook or helper of either repository runs', async (t) => {
  const host = await repository(t, {}, 'echo mine >a; git stash -q; cp .git/config ../config');

  // Each would leave a file if it ran unconfined, and fail git if it ran at all.
  const arm = `printf '#!/bin/sh\\ntouch ${host.root}/ran\\nkill -9 $PPID\\n' >.git/run; chmod +x .git/run
    for hook in reference-transaction post-index-change pre-auto-gc; do cp .git/run .git/hooks/$hook; done
    echo '* filter=x diff=x' >>.git/info/attributes
    for key in core.fsmonitor filter.x.clean diff.x.textconv diff.external core.pager gpg.program credential.helper \\
      core.alternateRefsCommand core.sshCommand; do git config $key "$PWD/.git/run"; done
    git config log.showSignature true; git config remote.x.url ssh://x/y; git config remote.x.promisor true`;
  const { lines: [stash, detached] } = await inDraft(host, `commit() { git commit -q --allow-empty -m "$1"; }
    for name in 'a/b' 'a-b' '$(x);é'; do git switch -qc "$name" main; commit "$name"; done
    git switch -q --detach main; commit tagged; git tag -am note v1.2; git switch -q main; git branch idle
    echo stashed >a; git stash -q; git rev-parse --short=7 stash
    git worktree add -q --detach /tmp/wt; (cd /tmp/wt; commit apart; git rev-parse --short=7 HEAD)
    git replace a-b main; ${arm}; echo ${host.home} >>.git/objects/info/alternates; ln -s ${host.home} .git/link`);
  const [id] = draftIds(host);
  await outside(host, arm);
  const before = snapshot(host.path('.git'));
  const { status, output } = await draft(host, 'apply');
  assert.equal(status, 0, output);
  assert.ok(!host.exists('../ran'));
  const after = snapshot(host.path('.git'));
  assert.deepEqual(Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name] &&
    !/^objects\/pack\/pack-|^refs\/heads\/jailbox/.test(name)), []);

  await outside(host, 'cp ../config .git; rm -r .git/hooks');
  assert.deepEqual((await outside(host, BRANCHES)).map((line) => line.replace(`jailbox/${id}`, '').replace(/WIP.*/, 'WIP')),
    ['---x---- $(x);é', '-a-b a-b', '-a-b.2 a/b', `-detached-${detached} apart`, `-stash-${stash} WIP`, '-tag-v1.2 tagged']);
  await follow(host, output, 'the stash');
  assert.equal(host.read('a'), 'stashed\n');
  assert.deepEqual(await outside(host, 'git tag; git stash list | wc -l'), ['1']);
});

test('what the advice would bring from old commits, or would delete, is named first', async (t) => {
  const host = await repository(t, { 'sub/.vscode/tasks.json': '{}', 'sub/conf/a': '', '.gitignore': '.env\n' },
    `git rm -qr sub/.vscode; git commit -qm gone; echo A=SECRET >sub/conf/.env; git switch -q --orphan old
    mkdir -p sub/.husky; echo >sub/.husky/pre-push; git add sub/.husky; git commit -qm old; git switch -q main`);
  host.project = host.path('sub');

  // Against its first parent, neither merge changes anything.
  assert.match(await summary(host, `git update-ref --create-reflog refs/stash $(git commit-tree -p @ -p @~ -p old -m stash @^{tree})
    git update-ref HEAD $(git commit-tree -p @~ -p @ -m back @~^{tree}); git read-tree HEAD
    git rm -q --cached conf/a ../a; git update-index --add --cacheinfo 100644,$(git rev-parse :./b),sub/conf; git commit -qm file`),
  /run unasked:\n +\.husky\/pre-push\n +\.vscode\/tasks\.json\n.*hidden paths:\n +conf\n.*outside the project:\n +a\n/);
});

test('a git directory that a .git file names in the project is not copied either', async (t) => {
  const host = await repository(t, {}, 'mv .git .bare; echo "gitdir: ./.bare" >.git');
  const before = snapshot(host.path('.bare'));
  const { id, output } = await arrive(host, 'echo >b; git add b; git commit -qm agent; echo >.bare/hooks/post-checkout');
  assert.match(output, /other repositories, which stay in the draft:\n +\.bare\n/);
  assert.deepEqual([snapshot(host.path('.bare')), host.read('b'), draftIds(host)], [before, '\n', [id]]);
});

test('what a checkout would bring is named, the advice fits a branch that has moved, and undo leaves the commits', async (t) => {
  const host = await repository(t);
  await inDraft(host, `mkdir .vscode; echo {} >.vscode/tasks.json; cp .env.test copy; ln -s /etc link
    git add -A; git rm -q --cached .ssh/id; git commit -qm one; rm -r .vscode copy link; git read-tree HEAD~
    echo more >b; git add b; git commit -qm agent`);
  const [id] = draftIds(host);
  await outside(host, 'echo user >a; git commit -qam user');
  const { output } = await draft(host, 'apply');
  assert.match(output, /run unasked:\n +\.vscode\/tasks\.json\n.*hidden paths:\n +\.ssh\/id\n.*stand-in.*\n +copy\n.*links:\n +link\n/);
  assert.doesNotMatch(output, /git reset/);
  await outside(host, 'git add b; git commit -qm applied');
  await follow(host, output, 'and then');
  assert.deepEqual(await outside(host, 'git status -s; git log -1 --format=%s HEAD^2; cat a b'), ['agent', 'user', 'more']);
  assert.match((await host.run('jailbox', ['undo'], { cwd: host.project })).output, new RegExp(`jailbox/${id} stays`));
  assert.deepEqual(await outside(host, `git status -s; ${BRANCHES}`), [' D b', `jailbox/${id} agent`]);
});

test('a second apply moves the branch only forwards', async (t) => {
  const host = await repository(t, { '.gitignore': 'kept\n' });
  const { id, status, output } = await arrive(host, `echo >kept; ${COMMIT}`);
  assert.equal(status, 0, output);
  assert.ok(!fs.existsSync(path.join(host.state, 'drafts', id, 'upper/.git')));
  const forwards = await arrive(host, `git reset -q jailbox/${id}; git commit -q --allow-empty -m second`, ['--continue']);
  assert.match(forwards.output, /1 commit, on top of the earlier/);
  const taken = new RegExp(`${id}\\.2 .*usual name is taken`);
  assert.match(await summary(host, 'git commit -q --allow-empty -m apart', ['--continue']), taken);
  await outside(host, `git worktree add -q ../wt jailbox/${id}`);
  assert.match(await summary(host, `git reset -q jailbox/${id}; git commit -q --allow-empty -m onwards`, ['--continue']), taken);
  assert.deepEqual(await outside(host, BRANCHES), [`jailbox/${id} second`]);
});

test('commits in other repositories keep the draft, and drop names what it loses', async (t) => {
  const host = await repository(t);
  const output = await summary(host, `git init -q inner; (cd inner; ${COMMIT})`);
  const [id] = draftIds(host);
  assert.match(output, /other repositories, which stay in the draft:\n +inner\/\.git\n/);
  await inDraft(host, `${COMMIT}; ${output.match(/git --git-dir.*/)[0].replace('PATH', 'inner/.git')}`, ['--continue']);
  await draft(host, 'apply', 'commits.bundle');
  assert.deepEqual(await outside(host, `git clone -q commits.bundle ../got; git -C ../got log --format=%s; ${BRANCHES}`), ['agent']);
  assert.match((await draft(host, 'drop', id)).output, new RegExp(`go with the draft:\n +jailbox/${id} .*\n.*\n +inner/\\.git\n`));
  assert.deepEqual(draftIds(host), []);
});

const DOT_GIT = `git update-ref HEAD $(git commit-tree -p HEAD -m bad $(printf '100644 blob %s\\t.GIT' $(git rev-parse :a) | git mktree))`;

test('commits that fail git\'s checks are refused, and nothing is lost', async (t) => {
  const host = await repository(t);
  const before = snapshot(host.path('.git'));
  const { id, status, output } = await arrive(host, DOT_GIT);
  assert.equal(status, 1);
  assert.match(output, /cannot arrive.*hasDotgit/);
  assert.deepEqual([snapshot(host.path('.git')), draftIds(host)], [before, [id]]);
});

test('a damaged repository is named, and one that stalls git holds up neither ^C nor drop', async (t) => {
  const host = await repository(t);
  assert.match(await summary(host, `${COMMIT}; mkfifo .git/packed-refs`), /cannot arrive.*FIFO/);
  const [id] = draftIds(host);
  const upper = path.join(host.state, 'drafts', id, 'upper');
  for (const [damage, cause] of [
    ['mv .git/packed-refs fifo; mv .git/refs .git/away; ln -s /repository/refs .git/refs', /cannot read/],
    [`rm .git/refs; mv .git/away .git/refs; mkdir -p .git/refs/tags
      for n in $(seq 101); do cp .git/refs/heads/main .git/refs/tags/$n; done`, /more than 100/],
    ['rm -r .git/refs/tags; cd .git/objects/$(git hash-object --stdin <b | cut -c1-2); for f in *; do rm -f $f; echo junk >$f; done', /corrupt|unable/],
  ]) {
    await outside(host, `export GIT_DIR=${host.path('.git')}; ${damage}`, upper);
    const { output } = await draft(host, 'diff', '--stat');
    assert.match(output.match(/cannot arrive.*/)?.[0] ?? output, cause);
  }
  fs.symlinkSync('../fifo', path.join(upper, '.git/packed-refs'));
  const finish = host.start('jailbox', ['draft', 'finish', id]);
  await until(() => descendants(finish.pid).some(({ argv }) => argv[1] === 'for-each-ref'));
  assert.equal(await finish.kill('SIGINT'), 'SIGINT');
  assert.match((await draft(host, 'drop', id)).output, /unread: git took more than 10 s\nDropped/);
});

test('a branch in the way, and then a kill, leave a sound repository and a draft to apply again', async (t) => {
  const host = await repository(t, {}, 'git branch jailbox');
  const { id, status, output } = await arrive(host, 'git commit -q --allow-empty -m agent');
  assert.equal(status, 1);
  assert.match(output, /cannot arrive.*refs\/heads\/jailbox/);
  await outside(host, 'git branch -qd jailbox');
  const apply = host.start('jailbox', ['draft', 'apply', id]);
  await until(() => apply.child.exitCode !== null || fs.readdirSync(host.path('.git/objects/pack')).length > 0);
  const helpers = descendants(apply.pid);
  await apply.kill();
  await until(() => helpers.every(({ pid }) => !fs.existsSync(`/proc/${pid}/exe`)));
  await outside(host, 'git fsck --strict');
  host.write(`.git/refs/heads/jailbox/${id}.lock`, ''); // as a kill in git itself leaves
  const again = await draft(host, 'apply', id);
  assert.deepEqual([await outside(host, BRANCHES), draftIds(host)], [[`jailbox/${id} agent`], []], again.output);
});
