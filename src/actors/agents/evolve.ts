import type { RigFact } from '../../events/facts.js';
import type { RigSpec } from '../../events/rig.js';
import { AGENT_PTY } from '../../protocol/agents.js';

/** For an agent that reports no prompts. */
const STARTING_MS = 2 * 60_000;

export interface AgentState {
  /** When the coding agent inside was started on its terminal. Null from its first prompt on. */
  agentStartedAt: number | null;
}

export const NO_AGENT_STARTING: AgentState = { agentStartedAt: null };

export function evolveAgent({ spec }: { spec: Pick<RigSpec, 'agent'> }, event: RigFact): AgentState | undefined {
  if (spec.agent === undefined) return undefined;
  if (event.type === 'ActionStarted' && event.data.action === 'pty_start' && event.data.input.pty === AGENT_PTY)
    return { agentStartedAt: Number(new Date(event.at)) };
  return event.type === 'GuestReported' && event.data.kind === 'prompt' ? NO_AGENT_STARTING : undefined;
}

/** What an agent's program wants before anyone has prompted it, such as its maker's news, is not worth an ask. */
export function isAgentStarting({ agentStartedAt }: AgentState, now: number): boolean {
  return agentStartedAt !== null && now - agentStartedAt < STARTING_MS;
}
