// Kills and connection cuts at seeded random moments of write-heavy sessions.
// JBX_ROUNDS and JBX_SEED choose a longer run, or another.

import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Host, descendants, seeded, snapshot, until } from '../lib/jailbox.mjs';
import { Relay, Wire } from '../lib/relay.mjs';

const ROUNDS = Number(process.env.JBX_ROUNDS ?? 50);
const SEED = Number(process.env.JBX_SEED ?? 41);

const sha256 = (data) => `sha256:${createHash('sha256').update(data).digest('hex')}`;
const isTemporary = (name) => /\.jailbox-[^/]*\.tmp$/.test(name);

// Calls on a few names, so that they collide. A name is a file at one time and a directory at another.
class Workload {
  whole = new Set(); // every content that any file has had or was meant to have

  constructor(seed) {
    this.random = seeded(seed);
  }

  path(depth = 1 + this.random(3)) {
    return Array.from({ length: depth }, () => 'abc'[this.random(3)]).join('/');
  }

  content() {
    const content = `version ${this.whole.size}\n`.repeat(1 + this.random(this.random(4) ? 50 : 8000));
    this.whole.add(sha256(content));
    return content;
  }

  // One of `names`, mostly.
  existing(names) {
    return names.length > 0 && this.random(5) ? names[this.random(names.length)] : this.path();
  }

  call(host) {
    const names = Object.keys(snapshot(host.project));
    const choice = this.random(12);
    if (choice < 4) return ['write_file', { path: this.path(2 + this.random(2)), content: this.content() }];
    if (choice < 5) return ['write_file', { path: this.existing(names), content: this.content() }];
    if (choice < 6) return ['create_directory', { path: this.path() }];
    if (choice < 9) return ['delete_file', { path: this.existing(names) }];
    return ['move_file', { source: this.existing(names), destination: this.path() }];
  }

  fill(host) {
    for (let n = 0; n < 8; n++) host.write(this.path(3), this.content(), this.random(2) ? 0o644 : 0o755);
    host.write('empty/');
  }

  assertNothingTorn(host) {
    for (const [name, hash] of onDisk(host)) assert.ok(hash === 'directory' || this.whole.has(hash), `${name} is torn`);
  }

  // Kill a program or any one of its descendants, and wait for all of them to go.
  async strike(program, family) {
    const victim = this.random(3) ? family[this.random(family.length)] : program;
    try {
      process.kill(victim.pid, 'SIGKILL');
    } catch (error) {
      assert.equal(error.code, 'ESRCH');
    }
    await program.exited;
    await until(() => family.every(({ pid }) => !fs.existsSync(`/proc/${pid}/fd/0`)), 'the children to die');
  }
}

// Path to hash, or to "directory".
function onDisk(host) {
  return new Map(Object.keys(snapshot(host.project)).filter((name) => !isTemporary(name)).map((name) =>
    [name, fs.statSync(host.path(name)).isDirectory() ? 'directory' : sha256(host.read(name))]));
}

// Play the log's outcomes over `tree`, each from the state that it says it found.
function replay(tree, entries) {
  const value = (state) => (state?.type === 'directory' ? 'directory' : state?.hash);
  for (const entry of entries.filter((e) => e.operation !== 'intent')) {
    for (const change of entry.changes ?? []) {
      assert.equal(tree.get(change.path), value(change.before), `entry ${entry.seq}`);
      if (change.from) assert.ok(tree.delete(change.from), `entry ${entry.seq}`);
      if (value(change.after)) tree.set(change.path, value(change.after));
      else tree.delete(change.path);
    }
  }
  return tree;
}

async function assertUndone(host, id, original, what) {
  const undo = await host.run('jailbox', ['undo', id]);
  assert.equal(undo.status, 0, `${what}: ${undo.output}`);
  assert.deepEqual(snapshot(host.project), original, what);
}

test(`a session through a relay survives ${ROUNDS} faults`, async (t) => {
  const host = new Host(t);
  const work = new Workload(SEED);
  work.fill(host);
  const original = snapshot(host.project);
  const first = onDisk(host);
  const relay = await Relay.start(t);
  const wire = await Wire.start(t, relay);
  const limits = ['--max-writes', 'unlimited', '--max-transfer', 'unlimited'];
  let session = await relay.session(host, ['--write', '--standard', ...limits], { url: wire.url });

  for (let round = 0; round < ROUNDS; round++) {
    const family = descendants(session.pid);
    const calls = Array.from({ length: 6 }, (_, n) => [...work.call(host), `call-${round}-${n}`]);
    const results = calls.map((call) => relay.call(...call));
    // Counting from a result keeps the moment inside the work on a machine of any speed.
    await Promise.race(results);
    await sleep(work.random(4));

    if (work.random(4) === 0) {
      const logins = relay.logins.length;
      wire.cut();
      await until(() => relay.logins.length > logins && relay.buyer && relay.status === 'active');
    } else {
      await work.strike(session, family);
      work.assertNothingTorn(host);
      await until(() => relay.buyer === null);
      session = await host.session(['--resume']);
      await until(() => relay.buyer && relay.status === 'active');
    }
    // An agent that is unsure sends its calls again.
    await Promise.all(calls.map((call) => relay.call(...call)));
  }
  assert.equal(await session.end(), 0);

  const log = host.log();
  const begun = log.filter((e) => e.operation === 'intent').map((e) => e.callId);
  t.diagnostic(`${begun.length} writes, ${host.log('restart').length} kills, ${host.log('settle').length} mid-write`);
  assert.equal(host.sessions().length, 1);
  assert.equal(new Set(begun).size, begun.length, 'a call ran twice');
  assert.deepEqual(replay(first, log), onDisk(host));
  assert.deepEqual(Object.keys(snapshot(host.project)).filter(isTemporary), []);
  assert.equal(await host.verify(), 0);
  await assertUndone(host, path.basename(host.sessions()[0]), original, `seed ${SEED}`);
});

test(`undo restores the tree after each of ${ROUNDS} kills`, async (t) => {
  const host = new Host(t);
  const struck = { session: 0, undo: 0 };
  const hasOpenIntent = (dir) => host.log(undefined, dir).findLast((e) => e.changes)?.operation === 'intent';

  for (let round = 0; round < ROUNDS; round++) {
    const work = new Workload(SEED * 100_003 + round);
    for (const dir of [host.project, host.state]) fs.rmSync(dir, { recursive: true, force: true });
    host.write('./');
    work.fill(host);
    const original = snapshot(host.project);
    const agent = await host.agent(['--write', '--standard']);
    const burst = () => Array.from({ length: 12 }, () => work.call(host))
      .map(([name, args]) => agent.request('tools/call', { name, arguments: args }));

    await Promise.all(burst());
    const family = descendants(agent.pid);
    const results = burst();
    await results[work.random(6)];
    await sleep(work.random(3));
    await work.strike(agent, family);
    work.assertNothingTorn(host);
    const [dir] = host.sessions();
    struck.session += hasOpenIntent(dir);

    // Every so often the session is resumed first, or the first undo is killed too.
    const detour = work.random(3);
    if (detour === 0) assert.equal(await (await host.session(['--resume'])).end(), 0);
    if (detour === 1 && host.log('intent').length > 0) {
      const undo = host.start('jailbox', ['undo', path.basename(dir)]);
      let over = false;
      undo.exited.then(() => (over = true));
      while (!over && host.sessions().length === 1) await new Promise(setImmediate);
      const workers = descendants(undo.pid);
      await sleep(work.random(3));
      await work.strike(undo, workers.length > 0 ? workers : [undo]);
      work.assertNothingTorn(host);
      struck.undo += (await undo.exited) !== 0;
    }
    await assertUndone(host, path.basename(dir), original, `seed ${SEED}, round ${round}`);
  }
  t.diagnostic(`${struck.session} kills fell inside a write, and ${struck.undo} inside an undo`);
  assert.ok(struck.session > 0, 'no kill fell inside a write');
});
