// Real agents as clients of `jailbox mcp`, while consoles come and go. JBX_AGENTS
// names them.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import path from 'node:path';
import test from 'node:test';

import { AGENTS, PROJECT, chosen, equip, lab } from '../agents/agents.mjs';
import { Model } from '../agents/apis.mjs';
import { hostAtHome } from '../lib/box.mjs';

// Each gives the flags and the environment with which the agent uses `command` as a server, asking nobody.
const SETUPS = {
  claude: (host, [command, ...args]) => [
    ['--allowedTools=mcp__jailbox', `--mcp-config=${JSON.stringify({ mcpServers: { jailbox: { command, args } } })}`],
    { ENABLE_TOOL_SEARCH: 'false', CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' }],
  // It reaches the lab's self-signed API only through a broker, so it gets plain HTTP on loopback.
  async codex(host, [command, ...args], model) {
    const api = http.createServer(model.serve).unref();
    api.on('upgrade', (request, socket) => socket.end('HTTP/1.1 426 Upgrade Required\r\nContent-Length: 0\r\n\r\n'));
    await once(api.listen(0, '127.0.0.1'), 'listening');
    host.write(path.join(host.home, '.codex/config.toml'),
      `openai_base_url = "http://127.0.0.1:${api.address().port}/v1"\n` +
      `[mcp_servers.jailbox]\ncommand = "${command}"\nargs = ${JSON.stringify(args)}\nrequired = true\n`);
    return [['--dangerously-bypass-approvals-and-sandbox'], { CODEX_API_KEY: host.env.OPENAI_API_KEY }];
  },
  gemini(host, [command, ...args]) {
    host.write(path.join(host.home, '.gemini/settings.json'),
      JSON.stringify({ mcpServers: { jailbox: { command, args } }, security: { auth: { selectedType: 'gemini-api-key' } } }));
    return [['--yolo'], { GEMINI_CLI_TRUST_WORKSPACE: 'true' }];
  },
  opencode(host, command) {
    host.write(path.join(host.home, '.config/opencode/opencode.json'), JSON.stringify({ mcp: { jailbox: { type: 'local', command } } }));
    return [[], { OPENCODE_DISABLE_MODELS_FETCH: '1' }];
  },
};

const READ = ['read_file', { path: 'sum.sh' }];

for (const name of chosen) {
  for (const first of ['agent', 'console']) {
    test(`${name}: the ${first} starts first, and the console is restarted`, { timeout: 180_000 }, async (t) => {
      const host = hostAtHome(t, PROJECT);
      const open = () => host.session(['--write', '--standard']);
      // Codex keeps the tools that it was first given.
      const writes = first === 'console' || name !== 'codex';
      let session;
      const after = (step, call) => async () => {
        await step();
        return call;
      };
      const model = new Model([
        () => READ,
        after(async () => (session ??= await open()), READ),
        after(() => session.end(), READ),
        after(async () => (session = await open()), READ),
        ...(writes ? [() => ['write_file', { path: 'new.txt', content: 'new\n' }]] : []),
      ], 'All done');
      equip(host, name, model);
      if (first === 'console') session = await open();

      const [flags, env] = await SETUPS[name](host, [path.join(host.bindir, 'jailbox'), 'mcp', host.project], model);
      const { status, output } = await host.run('/usr/bin/env', [name, ...flags, ...AGENTS[name].batch('Read the sum')],
        { cwd: host.project, env: { ...env, NODE_EXTRA_CA_CERTS: lab.roots } });
      assert.equal(status, 0, output);
      assert.match(output, /All done/);
      const outcomes = model.results.map((result) => result.match(/echo \$|No session is open|Written/)?.[0] ?? result);
      assert.deepEqual(outcomes, ['echo $', 'echo $', 'No session is open', 'echo $', ...(writes ? ['Written'] : [])]);
      assert.deepEqual(host.sessions().map((dir) => host.log('read', dir).length), first === 'agent' ? [1, 1, 1] : [2, 1]);
      assert.equal(host.exists('new.txt'), writes);
      assert.equal(await session.end(), 0);
    });
  }
}
