// A plugin for opencode, which reports its prompts, tool calls and turns to Rigyard.
const report = (kind, body = {}) =>
  fetch(process.env.RIGYARD_REPORT_URL + kind, { method: 'POST', body: JSON.stringify(body) }).catch(() => {});

export const Rigyard = async () => {
  // A subagent's session begins and ends within its parent's turn.
  const subagents = new Set();
  await report('started');
  return {
    'chat.message': async ({ sessionID }, { parts }) => {
      const prompt = parts.flatMap((part) => (part.type === 'text' && !part.synthetic ? [part.text] : [])).join('\n');
      if (!subagents.has(sessionID)) await report('prompt', { prompt });
    },
    'tool.execute.before': async ({ tool }, { args }) => {
      await report('tool', { tool_name: tool, tool_input: args });
    },
    event: async ({ event: { type, properties } }) => {
      if (type === 'session.created' && properties.info.parentID) subagents.add(properties.info.id);
      if (type === 'session.idle' && !subagents.has(properties.sessionID)) await report('turn_ended');
    },
  };
};
