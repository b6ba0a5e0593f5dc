import { json } from 'node:stream/consumers';

/**
 * A stand-in model, which speaks the streaming APIs of Anthropic, OpenAI and Google. To a prompt with `RUN<<COMMAND>>` it
 * answers with a call of the agent's shell tool, and to `CALL<<TOOL JSON>>` with a call of the tool whose name ends so.
 * To a tool's result it answers `RESULT:` and that result. To any other prompt it answers with all the prompts that it sees.
 */

const SHELL_TOOLS = {
  Bash: (command) => ({ command }),
  bash: (command) => ({ command, description: 'Runs it' }),
  exec_command: (cmd) => ({ cmd }),
  shell_command: (command) => ({ command }),
  run_shell_command: (command) => ({ command }),
};

const SCRIPTED_TOOLS = ['exec_command', 'mcp__rigyard__browser_use', 'mcp__rigyard__rig_ask'].map((name) => ({ name }));

/** `turns` are `{ prompt }` and `{ result }`, oldest first. */
function decide(turns, tools) {
  const last = turns.findLast(({ prompt, result }) => result !== undefined || /\w<</.test(prompt)) ?? {};
  if (last.result !== undefined) return { text: `RESULT: ${last.result.slice(0, 2000)}` };
  const [, verb, what] = [...(last.prompt ?? '').matchAll(/(RUN|CALL|SAY)<<(.*?)>>(?!>)/gs)].at(-1) ?? [];
  const shell = tools.find(({ name }) => name in SHELL_TOOLS);
  if (verb === 'RUN' && shell) return { ...shell, input: SHELL_TOOLS[shell.name](what) };
  const [, ending, input] = /^(\w+) (.*)$/s.exec(what ?? '') ?? [];
  const called = verb === 'CALL' && tools.find(({ name }) => name.endsWith(ending));
  // opencode escapes the quotes of a prompt that it gets as an argument.
  if (called) return { ...called, input: JSON.parse(input.replaceAll('\\"', '"')) };
  const said = turns.flatMap(({ prompt = '' }) => [...prompt.matchAll(/SAY<<(\w+)>>/g)].map(([, word]) => word));
  return { text: `HEARD:${said.join('+')}.` };
}

const textOf = (content) => (typeof content === 'string' ? content : (content ?? []).map(({ text }) => text).join(''));
let calls = 0;

function anthropic({ messages, tools = [], model }) {
  const turns = messages
    .filter(({ role }) => role === 'user')
    .flatMap(({ content }) => (typeof content === 'string' ? [{ text: content }] : content))
    .map((block) => (block.type === 'tool_result' ? { result: textOf(block.content) } : { prompt: block.text }));
  const { text, name, input } = decide(turns, tools);
  const usage = { input_tokens: 1, output_tokens: 1 };
  const block = name ? { type: 'tool_use', id: `toolu_${++calls}`, name, input: {} } : { type: 'text', text: '' };
  const delta = name ? { type: 'input_json_delta', partial_json: JSON.stringify(input) } : { type: 'text_delta', text };
  return [
    {
      type: 'message_start',
      message: { id: `msg_${++calls}`, type: 'message', role: 'assistant', model, content: [], usage },
    },
    { type: 'content_block_start', index: 0, content_block: block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: name ? 'tool_use' : 'end_turn' }, usage },
    { type: 'message_stop' },
  ];
}

function openai({ input: items, tools = [], model }) {
  const turns = items.flatMap((item) => {
    if (item.type?.endsWith('_call_output')) return [{ result: textOf(item.output) }];
    return item.role === 'user' ? [{ prompt: textOf(item.content) }] : [];
  });
  const flat = [...tools, ...items.flatMap((item) => item.tools ?? [])].flatMap((tool) =>
    tool.tools ? tool.tools.map(({ name }) => ({ name, namespace: tool.name })) : [{ name: tool.name ?? '' }],
  );
  // Codex may offer its tools only to a script.
  const scripted = flat.find(({ name }) => name === 'exec');
  const { text, name, namespace, input } = decide(turns, scripted ? SCRIPTED_TOOLS : flat);
  const id = `item_${++calls}`;
  const call = scripted
    ? { type: 'custom_tool_call', ...scripted, input: `text(await tools.${name}(${JSON.stringify(input)}))` }
    : { type: 'function_call', name, namespace, arguments: JSON.stringify(input) };
  const item = name
    ? { ...call, id, call_id: id, status: 'completed' }
    : { type: 'message', id, role: 'assistant', content: [{ type: 'output_text', text }] };
  const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
  const response = { id: `resp_${calls}`, created_at: 0, model };
  return [
    { type: 'response.created', response },
    { type: 'response.output_item.added', output_index: 0, item: { ...item, content: [] } },
    ...(name ? [] : [{ type: 'response.output_text.delta', item_id: id, delta: text }]),
    { type: 'response.output_item.done', output_index: 0, item },
    { type: 'response.completed', response: { ...response, usage } },
  ];
}

function google({ contents, tools = [] }) {
  const turns = contents
    .flatMap(({ role, parts }) => (role === 'user' ? parts : []))
    .map((part) =>
      part.functionResponse ? { result: JSON.stringify(part.functionResponse.response) } : { prompt: part.text },
    );
  const { text, name, input } = decide(
    turns,
    tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations),
  );
  const parts = [name ? { functionCall: { name, args: input } } : { text }];
  return [{ candidates: [{ content: { role: 'model', parts }, finishReason: 'STOP' }], usageMetadata: {} }];
}

export async function answerAsModel(request, response) {
  const path = request.url.split('?')[0];
  const speak = [
    [/\/messages$/, anthropic],
    [/\/responses$/, openai],
    [/:streamGenerateContent$/, google],
  ].find(([pattern]) => pattern.test(path))?.[1];
  // This status makes Codex go from WebSockets to plain requests at once.
  if (!speak || request.method !== 'POST') return void response.writeHead(speak ? 426 : 404).end('{}');
  request.body = await json(request);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const event of speak(request.body))
    response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
  response.end();
}
