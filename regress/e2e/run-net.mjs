// `jailbox run` in the lab: where an agent's key goes, and its login's callback.

import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import test from 'node:test';

import { enterLab, exchange } from '../lib/lab.mjs';
import { robot, robotHost, runRobot, startRobot } from '../lib/run.mjs';

const lab = await enterLab();
const KEY = `robot-${randomBytes(16).toString('hex')}`;
const env = { ROBOT_KEY: KEY, SSL_CERT_FILE: lab.roots };
await lab.serveTls(['api.robot.test', 'proxy.test'], ({ headers }, response) =>
  response.end(`${headers.authorization === `Bearer ${KEY}` ? 'key' : 'no key'}\n`));

const ASK_BOTH = `for host in api.robot.test proxy.test; do
  curl -sS --cacert ${lab.roots} -H "Authorization: Bearer $ROBOT_KEY" https://$host/ 2>/dev/null ||
    curl -sS -H "Authorization: Bearer $ROBOT_KEY" https://$host/
done; echo "\${ROBOT_URL-unset}"`;

test("the key goes to the agent's host, or to the user's proxy and then only there", async (t) => {
  const host = robotHost(t);
  const ask = async (flags, more) => (await robot(host, ['--ro', lab.roots, ...flags], ASK_BOTH, { env: { ...env, ...more } })).lines;
  assert.deepEqual(await ask([]), ['key', 'no key', 'unset']);
  assert.deepEqual(await ask([], { ROBOT_URL: 'https://proxy.test/v1' }), ['no key', 'key', 'https://proxy.test/v1']);
  assert.deepEqual(await ask(['--env', 'ROBOT_URL=https://proxy.test']), ['no key', 'key', 'https://proxy.test']);
  assert.deepEqual(await ask(['--secret', 'ROBOT_KEY=proxy.test']), ['no key', 'key', 'unset']);
});

test('a proxy that the broker cannot serve stops the start, unless the key is put inside', async (t) => {
  const host = robotHost(t);
  for (const [url, pattern] of Object.entries({
    'http://proxy.test': /ROBOT_KEY cannot be brokered to ROBOT_URL: it is not https; --env ROBOT_KEY/,
    'https://localhost:4000': /names no public host/,
    'https://me:hunter2@proxy.test': /ROBOT_URL is not usable/,
  })) {
    const { status, stderr } = await runRobot(host, [], 'true', { env: { ...env, ROBOT_URL: url } });
    assert.equal(status, 1);
    assert.match(stderr, pattern);
    assert.doesNotMatch(stderr, /hunter2/);
  }
  const inside = await robot(host, ['--env', 'ROBOT_KEY'], 'echo "$ROBOT_KEY $ROBOT_URL"', { env: { ...env, ROBOT_URL: 'http://proxy.test' } });
  assert.deepEqual(inside.lines, [`${KEY} http://proxy.test`]);
  assert.match(inside.stderr, /INSIDE +the real ROBOT_KEY, by --env/);
  assert.doesNotMatch((await robot(host, [], 'true', { env })).stderr, /INSIDE/);
});

test("a browser reaches the login's port until there is a login, and a busy port stops no start", async (t) => {
  const host = robotHost(t);
  const first = startRobot(host, [], `mkdir ~/.robot; perl -MIO::Socket::INET -e '$| = 1;
    $s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:14550", Listen => 1); print STDERR "waiting\\n";
    $c = $s->accept; print scalar <$c>; print $c "welcome"' >~/.robot/login; read x`);
  await first.expect('waiting');
  assert.match((await robot(host, [], 'true')).stderr, /login +port 14550 is busy/);
  assert.equal(await exchange(14550, 'the code\n'), 'welcome', first.output);
  assert.equal(await first.end(''), 0);
  const later = await robot(host, [], 'cat ~/.robot/login');
  assert.deepEqual(later.lines, ['the code']);
  assert.doesNotMatch(later.stderr, /14550/);
});
