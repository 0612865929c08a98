// How many of the files of kinds.mjs `jailbox scan` hides; see docs/guard.md.
//
// usage: node recall.mjs JAILBOX HALF...

import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

import { seeded } from '../lib/jailbox.mjs';
import { drawKinds } from './kinds.mjs';

const DRAWS = 10;
const [jailbox, ...halves] = process.argv.slice(2);

for (const half of halves) {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), 'jbx-recall-'));
  const project = path.join(home, 'project');
  const next = seeded(1);
  const files = Array.from({ length: DRAWS }, () => drawKinds(half, next)).flat()
    .map((kind, i) => ({ ...kind, path: `${i}/${kind.path}` }));
  for (const file of files) {
    fs.mkdirSync(path.dirname(path.join(project, file.path)), { recursive: true });
    fs.writeFileSync(path.join(project, file.path), file.content);
  }
  const { hidden } = JSON.parse(execFileSync(jailbox, ['scan', project, '--json'], { env: { HOME: home, PATH: process.env.PATH } }));
  fs.rmSync(home, { recursive: true });

  const missed = files.filter((file) => !hidden.some((found) => `${file.path}/`.startsWith(`${found.path}/`)));
  for (const name of new Set(missed.map((file) => file.name)))
    console.log(`missed ${missed.filter((file) => file.name === name).length} of ${DRAWS}: ${name}`);
  console.log(`${half}: ${files.length / DRAWS} kinds, ${files.length - missed.length} of ${files.length} files hidden`,
    `(${(100 * (1 - missed.length / files.length)).toFixed(1)}%)`);
}
