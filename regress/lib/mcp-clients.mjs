// The official MCP client libraries, in both eras of the protocol.

import path from 'node:path';

import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as OldTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

const info = { name: 'official', version: '1' };
export const libraries = {
  'sdk 1.x': { Transport: OldTransport, make: () => new OldClient(info),
    call: (client, params, options) => client.callTool(params, undefined, options) },
  'client 2.x, initialize': { Transport: StdioClientTransport, make: () => new Client(info),
    call: (client, params, options) => client.callTool(params, options) },
  'client 2.x, stateless': { Transport: StdioClientTransport, revision: '2026-07-28',
    make: () => new Client(info, { versionNegotiation: { mode: 'auto' } }),
    call: (client, params, options) => client.callTool(params, options) },
};

// Run `use` with a client that is connected through `jailbox mcp`.
export async function withClient(host, library, flags, use) {
  const client = library.make();
  await client.connect(new library.Transport({ command: path.join(host.bindir, 'jailbox'),
    args: ['mcp', host.project, ...flags], env: host.env, stderr: 'ignore' }));
  try {
    await use(client, (name, args, options) => library.call(client, { name, arguments: args }, options));
  } finally {
    await client.close();
  }
}
