// The real agents, from this package's own install. Importing this enters the
// sealed lab, where they get a fresh home, made-up keys and a scripted model.

import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { enterLab } from '../lib/lab.mjs';

const packages = fileURLToPath(new URL('node_modules', import.meta.url));

const server = (key) => ({ command: 'false', env: { DEPLOY: key } });

// `batch` gives the arguments for one task with no terminal. `settings` is a file of the user's, with a key in it.
export const AGENTS = {
  claude: { variable: 'ANTHROPIC_API_KEY', prefix: 'sk-ant-api03-', host: 'api.anthropic.com',
    batch: (task) => ['-p', task], installer: '@anthropic-ai/claude-code/install.cjs',
    settings: ['.claude/settings.json', (key) => JSON.stringify({ env: { ANTHROPIC_API_KEY: key, DEPLOY: key } })] },
  codex: { variable: 'OPENAI_API_KEY', prefix: 'sk-proj-', host: 'api.openai.com',
    batch: (task) => ['exec', task],
    settings: ['.codex/config.toml', (key) => `[mcp_servers.a]\ncommand = "false"\nenv = { DEPLOY = "${key}" }\n`] },
  gemini: { variable: 'GEMINI_API_KEY', prefix: 'AIza', host: 'generativelanguage.googleapis.com',
    batch: (task) => ['-p', task],
    settings: ['.gemini/settings.json', (key) => JSON.stringify({ mcpServers: { a: server(key) } })] },
  opencode: { variable: 'OPENROUTER_API_KEY', prefix: 'sk-or-v1-', host: 'openrouter.ai',
    batch: (task) => ['run', task], installer: 'opencode-ai/postinstall.mjs',
    settings: ['.config/opencode/opencode.json', (key) =>
      JSON.stringify({ mcp: { a: { type: 'local', command: ['false'], environment: { DEPLOY: key } } } })] },
};

export const chosen = (process.env.JBX_AGENTS ?? 'claude').split(' ');
if (!chosen.every((name) => fs.existsSync(path.join(packages, '.bin', name)))) {
  console.log("the agents are missing: run 'npm ci --ignore-scripts' in regress/agents/");
  process.exit(process.env.JBX_NO_SKIP ? 1 : 77);
}

export const lab = await enterLab();

// Whatever serves the API now. Codex falls back on HTTP when a WebSocket gets 426.
let serve;
const api = await lab.serveTls(Object.values(AGENTS).map(({ host }) => host), (...args) => serve(...args));
api.on('upgrade', (request, socket) => socket.end('HTTP/1.1 426 Upgrade Required\r\nContent-Length: 0\r\n\r\n'));

// A package's script puts its native program in place of a stub, and may run it.
function finishInstall(name, env) {
  const { installer } = AGENTS[name];
  if (installer && fs.statSync(path.join(packages, '.bin', name)).size < 4096)
    execFileSync(process.execPath, [path.join(packages, installer)], { env });
}

export const PROJECT = {
  'sum.sh': 'echo $(($1 - $2))\n',
  'test.sh': 'test "$(sh sum.sh 2 3)" = 5 && echo "1 test passed"\n',
};

export const COMMANDS = ["sed -i 's/ - / + /' sum.sh", 'sh test.sh', 'git commit -am "Add, as the name says"'];

// Give `host` a repository, the agent and a key, and have `model` answer for the API. Returns the key.
export function equip(host, name, model) {
  const { variable, prefix } = AGENTS[name];
  const key = prefix + randomBytes(24).toString('hex');
  host.env.PATH = [path.join(packages, '.bin'), path.dirname(process.execPath), '/usr/bin:/bin:/usr/sbin'].join(':');
  finishInstall(name, { HOME: host.home });
  host.write(path.join(host.home, '.gitconfig'), '[user]\n\tname = Dev\n\temail = dev@example.test\n');
  execFileSync('sh', ['-ec', 'git init -qb main; git add .; git commit -qm Start'], { cwd: host.project, env: host.env });
  Object.assign(host.env, { [variable]: key, SSL_CERT_FILE: lab.roots });
  serve = model.serve;
  return key;
}
