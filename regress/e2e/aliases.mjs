// A file is what it is under any of its names: links, backups, our own programs.

import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { Host } from '../lib/jailbox.mjs';

const STANDARD = ['--write', '--standard'];
const password = () => `Q7${randomBytes(15).toString('base64url')}x9`;

function link(host, links) {
  for (const [name, target] of Object.entries(links)) {
    host.write(`${path.dirname(name)}/`);
    fs.symlinkSync(target, host.path(name));
  }
}

test('what runs unasked through a link or a git setting needs approval', async (t) => {
  const host = new Host(t, { 'scripts/env.sh': '', 'shared/vs/': '', 'sub/.git/config': '[core]\r\n\thooksPath = "my hooks" # ours\r\n[include]\n\tpath = ../git.inc\n' });
  link(host, { '.envrc': 'scripts/env.sh', '.vscode': 'shared/vs', '.git/hooks/pre-commit': '../../scripts/not-yet' });
  const agent = await host.agent([...STANDARD, '--scope', 'scripts,shared,sub,bare']);
  for (const path of ['scripts/env.sh', 'scripts/ENV.sh', 'shared/vs/tasks.json', 'scripts/not-yet', 'sub/my hooks/pre-push',
    'sub/git.inc', 'bare/HEAD', 'sub/.vscode./tasks.json'])
    await agent.fails('write_file', { path, content: 'x' }, /approval.*runs on the host unasked/);
  for (const path of ['scripts/other.sh', 'sub/Head/head']) await agent.ok('write_file', { path, content: 'x' });
});

test('so do Jailbox\'s own programs, where the project holds them', async (t) => {
  const host = new Host(t);
  host.copyPrograms();
  host.project = path.join(host.root, 'prefix');
  const agent = await host.agent(STANDARD);
  await agent.fails('write_file', { path: path.join(host.helperdir, 'jbx-new'), content: 'x' }, /runs on the host unasked/);
});

test('a secret stays hidden under a backup name and behind a link', async (t) => {
  const [env, yaml] = [`DB_PASSWORD=${password()}\n`, `password: "${password()}"\n`];
  const hidden = { '.env~': env, '#.env#': env, '.env-prod': env, '.env_backup': env, 'envs/dev': 'A=1\n', 'keys/id': 'x',
    'ctl.yml~': yaml, '#ctl.yml#': yaml, 'ctl.yml.save': yaml, '.ctl.yml.swp': yaml, 'data/app.c': yaml.replaceAll('"', '') };
  const host = new Host(t, { ...hidden, '.env-example': 'A=\n', 'data/plain': 'a: 1\n' });
  link(host, { '.env': 'envs/dev', '.ssh': 'keys', 'app.yml': 'data/app.c', 'plain.yml': 'data/plain' });
  const agent = await host.agent();
  for (const path of [...Object.keys(hidden), 'app.yml']) await agent.fails('read_file', { path }, /excluded/);
  assert.deepEqual(await agent.json('find_files', { glob: '*' }), ['.env-example', 'data/plain', 'plain.yml']);

  const scan = JSON.parse((await host.run('jailbox', ['scan', host.project, '--json'])).stdout);
  assert.deepEqual(scan.hidden.filter((f) => f.reason === 'linked').map((f) => f.path), ['data/app.c', 'envs/dev', 'keys']);
  assert.deepEqual([scan.files, scan.bytes], [2, 8]);
});

test('allowing a directory brings its ignore files into force', async (t) => {
  const host = new Host(t, { 'node_modules/.jailboxignore': 'private\n', 'node_modules/private': '', 'node_modules/public': '' });
  const session = await host.session();
  const agent = await host.agent();
  session.type('allow node_modules');
  await session.expect('Allowed');
  await agent.fails('read_file', { path: 'node_modules/private' }, /excluded/);
  await agent.ok('read_file', { path: 'node_modules/public' });
});
