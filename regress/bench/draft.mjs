// Seeing and applying a draft, against the tools that do the like.

import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';

import { draft, inDraft, makeDraft, shell } from '../lib/draft.mjs';
import { which } from '../lib/system.mjs';
import { alternate, chosen, clocked, onHost, printHead, printRow, refuse, show, sourceText } from './harness.mjs';

const TURNS = 3;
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

// A copy of the tree, committed, without the lines by which Debian's ignores all
// of itself. The settings put every blob in one pack, which is quickest.
async function stat(host) {
  shell(host, `cp -a --reflink=auto "${fs.realpathSync(process.env.LINUX_TREE)}/." .; rm -rf .git; chown -hR --reference=.. .
    sed -i '/^# Debian packaging/,$d' .gitignore; git init -q; git -c core.compression=0 -c core.bigFileThreshold=1 add -f .
    git -c user.name=a -c user.email=a@b.c -c gc.auto=0 commit -qm all; sync`);
  const change = (end) => `for file in $(ls kernel/*.c | ${end} -10); do echo "/* more */" >>$file; done`;
  await makeDraft(host, change('head'));
  shell(host, change('tail')); // for git to find
  const [ours, theirs] = await alternate({ turns: TURNS },
    async () => {
      const [time, { stdout }] = await clocked(() => draft(host, ['diff', '--stat']));
      assert.match(stdout, /: 10 ready\./);
      return time;
    },
    () => timeShell(host, 'git status --short'));
  printRatio('`diff --stat` of ten changes, Linux tree', ours, theirs, '`git status`', 1);
}

// Each turn has new directories: creating files is slower just after a removal.
async function apply(host) {
  for (let i = 0; i < FILES; i++) host.write(`../source/${i % 50}/${i}.c`, sourceText(1024, i + 1));
  const [ours, theirs] = await alternate({ turns: TURNS },
    async () => {
      host.project = fs.mkdtempSync(`${host.root}/project`);
      const id = await makeDraft(host, 'echo >>note');
      shell(host, `cp -a ../source ${inDraft(host, id, 'upper', 'applied')}; sync`);
      const [time] = await clocked(() => draft(host, ['apply']));
      // A large draft's space is freed in the background, under its lock.
      spawnSync('flock', [inDraft(host, id, '.'), 'true']);
      return time;
    },
    async () => {
      shell(host, 'sync');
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
