// `jailbox run` with the made-up agent of fixtures/agent-1, which prints how it
// was started and then runs its last argument as a shell script.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';

import { hostAtHome } from './box.mjs';

export const FIXTURE = new URL('../fixtures/agent-1/', import.meta.url);
export const ROBOT = '#!/bin/sh\nfor last; do :; done\neval "$last"\n';

// `files` are in the home. One that starts with "#!" is a program, and "-> X" is a link.
export function robotHost(t, files = { '.local/bin/jbx-robot': ROBOT }, options = {}) {
  const host = hostAtHome(t, { a: 'one\n' }, options);
  host.env.PATH = '/usr/bin:/bin:/usr/sbin';
  host.put = (name, text) => {
    const file = path.resolve(host.home, name);
    if (!text.startsWith('-> ')) return host.write(file, text, text.startsWith('#!') ? 0o755 : 0o644);
    host.write(`${path.dirname(file)}/`);
    return fs.symlinkSync(text.slice(3), file);
  };
  host.put('.config/jailbox/agents/robot', fs.readFileSync(new URL('agents/robot', FIXTURE), 'utf8'));
  for (const [name, text] of Object.entries(files)) host.put(name, text);
  return host;
}

export function startRobot(host, flags, script, options) {
  return host.start('jailbox', ['run', 'robot', ...(process.env.JBX_IN_LAB ? [] : ['--no-net']), ...flags, '--', script],
    { cwd: host.project, ...options });
}

export async function runRobot(host, flags, script, options) {
  const run = startRobot(host, flags, script, options);
  run.child.stdin.end();
  return { status: await run.exited, stdout: run.stdout, stderr: run.stderr, lines: run.stdout.split('\n').slice(0, -1) };
}

// The same for a run that must succeed.
export async function robot(...args) {
  const result = await runRobot(...args);
  assert.equal(result.status, 0, result.stdout + result.stderr);
  return result;
}
