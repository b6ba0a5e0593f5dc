/** The name under which a coding agent inside a rig reaches Rigyard. The gate answers it, and dials nothing. */
export const OWN_HOST = 'rigyard.internal';
export const MCP_PATH = '/mcp';
export const REPORT_PATH = '/report/';

/** The terminal on which it runs. */
export const AGENT_PTY = 'agent';

/** What an agent's hooks can report. */
export const REPORT_KINDS = ['started', 'prompt', 'tool', 'turn_ended'] as const;
export type ReportKind = (typeof REPORT_KINDS)[number];
