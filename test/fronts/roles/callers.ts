import { may } from '../../../src/protocol/rights.js';

/** What is asked about is in the conversation `mine` of the workspace `default`, and `member` has opened it. */
export const PRINCIPALS = {
  admin: { kind: 'person', role: 'admin' },
  member: { kind: 'person' },
  colleague: { kind: 'person' },
  viewer: { kind: 'person', role: 'viewer' },
  agent: { kind: 'agent', person: 'member' },
  adminAgent: { kind: 'agent', role: 'admin', person: 'admin', conversation: 'mine' },
  othersAgent: { kind: 'agent', person: 'colleague' },
  otherConversation: { kind: 'person', role: 'admin', conversation: 'other' },
  otherWorkspace: { kind: 'person', role: 'admin', workspace: 'other' },
  revoked: { kind: 'person', role: 'admin' },
};

export const OPENER_AND_ADMINS = ['owner', 'admin', 'member'];
export const IN_CONVERSATION = [...OPENER_AND_ADMINS, 'colleague', 'agent', 'adminAgent', 'viewer'];
export const IN_WORKSPACE = [...IN_CONVERSATION, 'othersAgent', 'otherConversation'];
export const ANY_TOKEN = [...IN_WORKSPACE, 'otherWorkspace'];
export const ANYONE = [...ANY_TOKEN, 'revoked', 'none'];

/** The callers who have what a route needs. */
export function callersWith(needs): string[] {
  if (needs === 'nothing') return ANYONE;
  const principalOf = (name) => ({ role: 'member', workspace: 'default', conversation: null, ...PRINCIPALS[name] });
  return ANY_TOKEN.filter((name) => needs === 'token' || name === 'owner' || may(principalOf(name), needs));
}
