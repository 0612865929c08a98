// A scripted model behind four streaming APIs. Asked anything by an agent that
// has a shell tool, it runs each of `commands` in turn and then says `farewell`.
// A command that is a function gives the name and arguments of an MCP tool instead.

const SHELL_TOOLS = ['Bash', 'bash', 'exec', 'run_shell_command'];

// Codex has one tool, which runs JavaScript.
function shellArguments(tool, command) {
  if (tool !== 'exec') return { command, description: 'A step of the task' };
  return `text((await tools.exec_command(${JSON.stringify({ cmd: command, yield_time_ms: 30_000 })})).output)`;
}

// Each agent puts the server's name before a tool's in its own way.
function mcpStep(offered, name, input) {
  if (offered.includes('exec'))
    return { tool: 'exec', input: `text(JSON.stringify(await tools.mcp__jailbox__${name}(${JSON.stringify(input)})))` };
  const tool = offered.find((each) => each.includes('jailbox') && each.endsWith(name));
  return tool ? { tool, input } : { text: `${name} is not among ${offered}` };
}

// Each API says what tools a request offers and what results it holds, and turns
// a step, { text } or { id, tool, input }, into events.
const anthropic = {
  tools: (body) => body.tools?.map((tool) => tool.name),
  results: (body) => body.messages.flatMap((message) => message.content).filter((part) => part.type === 'tool_result'),
  events: ({ text, id, tool, input }, { model }) => [
    { type: 'message_start', message: { id: `msg_${id}`, type: 'message', role: 'assistant', model, content: [],
      usage: { input_tokens: 1, output_tokens: 1 } } },
    { type: 'content_block_start', index: 0,
      content_block: tool ? { type: 'tool_use', id: `toolu_${id}`, name: tool, input: {} } : { type: 'text', text: '' } },
    { type: 'content_block_delta', index: 0,
      delta: tool ? { type: 'input_json_delta', partial_json: JSON.stringify(input) } : { type: 'text_delta', text } },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: tool ? 'tool_use' : 'end_turn' }, usage: { output_tokens: 1 } },
    { type: 'message_stop' },
  ],
};

const responses = {
  tools: (body) => body.input.flatMap((item) => item.tools ?? []).flatMap((group) => group.tools ?? []).map((tool) => tool.name),
  results: (body) => body.input.filter((item) => item.type === 'custom_tool_call_output'),
  events({ text, id, tool, input }, { model }) {
    const item = tool ?
      { type: 'custom_tool_call', id: `ctc_${id}`, call_id: `call_${id}`, name: tool, input } :
      { type: 'message', id: `msg_${id}`, role: 'assistant', content: [{ type: 'output_text', text, annotations: [] }] };
    const response = { id: `resp_${id}`, created_at: 1, model };
    return [
      { type: 'response.created', response },
      { type: 'response.output_item.added', output_index: 0, item: tool ? item : { ...item, content: [] } },
      ...(tool ? [] : [{ type: 'response.output_text.delta', item_id: item.id, output_index: 0, content_index: 0, delta: text }]),
      { type: 'response.output_item.done', output_index: 0, item: { ...item, status: 'completed' } },
      { type: 'response.completed', response: { ...response, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } } },
    ];
  },
};

const chat = {
  tools: (body) => body.tools?.map((tool) => tool.function.name),
  results: (body) => body.messages.filter((message) => message.role === 'tool'),
  events: ({ text, id, tool, input }) => [
    { id, choices: [{ index: 0, delta: { role: 'assistant', content: text, tool_calls: tool &&
      [{ index: 0, id: `call_${id}`, type: 'function', function: { name: tool, arguments: JSON.stringify(input) } }] } }] },
    { id, choices: [{ index: 0, delta: {}, finish_reason: tool ? 'tool_calls' : 'stop' }] },
  ],
};

const gemini = {
  tools: (body) => body.tools?.flatMap((tool) => tool.functionDeclarations ?? []).map((tool) => tool.name),
  results: (body) => body.contents.flatMap((content) => content.parts).filter((part) => part.functionResponse),
  events: ({ text, tool, input }) => [{
    candidates: [{ content: { role: 'model', parts: [tool ? { functionCall: { name: tool, args: input } } : { text }] },
      finishReason: 'STOP' }],
    usageMetadata: { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 },
  }],
};

// Gemini CLI first asks a small model which large one the task needs.
const VERDICT = JSON.stringify({ reasoning: 'small', model_choice: 'flash', complexity_reasoning: 'small', complexity_score: 1 });

const routes = [[/\/messages$/, anthropic], [/\/responses$/, responses], [/\/chat\/completions$/, chat],
  [/:streamGenerateContent$/, gemini]];

export class Model {
  keys = new Set(); // that came with a request to the model
  results = []; // of the commands, as the agent reported them

  // `beforeFarewell` is awaited while the agent is still running.
  constructor(commands, farewell, beforeFarewell = () => {}) {
    Object.assign(this, { commands, farewell, beforeFarewell });
  }

  async #step(api, body) {
    const tool = api.tools(body)?.find((name) => SHELL_TOOLS.includes(name));
    if (!tool) return { id: 'aside', text: 'A small fix' }; // such as a title for the chat
    this.results = api.results(body).map((result) => JSON.stringify(result));
    const id = `${this.results.length}`;
    const command = this.commands[this.results.length];
    if (typeof command === 'function') return { id, ...mcpStep(api.tools(body), ...await command()) };
    if (command) return { id, tool, input: shellArguments(tool, command) };
    await this.beforeFarewell();
    return { id, text: this.farewell };
  }

  serve = async (request, response) => {
    const { headers } = request;
    const { pathname } = new URL(request.url, 'https://lab');
    const bytes = Buffer.concat(await request.toArray());
    const api = routes.find(([pattern]) => pattern.test(pathname))?.[1];
    if (pathname.endsWith(':generateContent')) return response.end(JSON.stringify(gemini.events({ text: VERDICT })[0]));
    if (request.method !== 'POST' || !api) return response.writeHead(404).end();
    const body = JSON.parse(bytes);
    this.keys.add(headers['x-api-key'] ?? headers['x-goog-api-key'] ?? headers.authorization?.replace('Bearer ', ''));
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of api.events(await this.#step(api, body), body))
      response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
    response.end(api === chat ? 'data: [DONE]\n\n' : '');
  };
}
