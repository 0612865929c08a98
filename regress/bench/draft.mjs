// Seeing and applying a draft, against the tools that do the like.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';

import { draft, inDraft, makeDraft, shell } from '../lib/draft.mjs';
import { which } from '../lib/system.mjs';
import { alternate, chosen, clocked, onHost, printHead, printRow, refuse, show, sourceText } from './harness.mjs';

const TURNS = 5;
const FILES = 5000;

function printRatio(work, time, other, otherName, target) {
  printRow(work, `${show.time(time)}, ${show.ratio(time / other)}`, `${show.time(other)} for ${otherName}`,
    `${target}×`, show.verdict(time <= target * other));
}

async function timeShell(host, script) {
  const [time, { status, output }] = await clocked(() => host.run(which('sh'), ['-ec', script], { cwd: host.project }));
  assert.equal(status, 0, output);
  return time;
}

// Git gets a repository of its own, so that the tree is not written to.
async function stat(host) {
  host.project = fs.realpathSync(process.env.LINUX_TREE);
  const git = `git --git-dir=${host.root}/git --work-tree=.`;
  shell(host, `git init -q --bare ${host.root}/git; ${git} ls-files -zo | ${git} update-index -z --add --info-only --stdin`);
  fs.writeFileSync(`${host.root}/git/HEAD`, shell(host, `${git} -c user.name=a -c user.email=a@b.c commit-tree -m all $(${git} write-tree --missing-ok)`));
  await makeDraft(host, 'for file in $(ls kernel/*.c | head -10); do echo "/* more */" >>$file; done');
  const [ours, theirs] = await alternate({ turns: TURNS },
    async () => {
      const [time, { stdout }] = await clocked(() => draft(host, ['diff', '--stat']));
      assert.match(stdout, /: 10 (ready|ignored)\./); // Debian's copy ignores all of itself
      return time;
    },
    () => timeShell(host, `${git} status --short`));
  printRatio('`diff --stat` of ten changes, Linux tree', ours, theirs, '`git status`', 1);
}

async function apply(host) {
  for (let i = 0; i < FILES; i++) host.write(`../source/${i % 50}/${i}.c`, sourceText(1024, i + 1));
  const [ours, theirs] = await alternate({ turns: TURNS },
    async () => {
      const id = await makeDraft(host, 'echo >>note');
      shell(host, `cp -a ../source ${inDraft(host, id, 'upper', 'applied')}; sync`);
      const [time] = await clocked(() => draft(host, ['apply']));
      // A large draft's space is freed in the background, under its lock.
      spawnSync('flock', [inDraft(host, id, '.'), 'true']);
      return time;
    },
    async () => {
      shell(host, 'rm -rf applied copied; sync');
      return timeShell(host, 'cp -a ../source copied; sync');
    });
  printRatio(`applying ${FILES} small files`, ours, theirs, '`cp -a` and `sync`', 3);
}

const parts = { stat, apply };
const names = chosen(parts);
if (names.includes('stat') && !process.env.LINUX_TREE)
  refuse('The stat part needs LINUX_TREE; docs/performance.md says how.');
printHead(['Work', 'Jailbox', 'Compared with', 'Target', 'Met']);
for (const name of names) await onHost(parts[name]);
