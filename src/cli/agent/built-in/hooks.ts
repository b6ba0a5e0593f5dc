/** One command for one event, in the shape that the hooks of Claude Code, Codex and Gemini CLI share. */
export function hookFor(command: string, matcher?: string): object[] {
  return [{ ...(matcher && { matcher }), hooks: [{ type: 'command', command }] }];
}
