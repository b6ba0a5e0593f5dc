export { type ErrorCode, RigyardError } from '../protocol/errors.js';
export type { AuditEvent, AuditFilter, HistoryEvent } from '../protocol/history.js';
export type { TokenInfo, TokenRequest } from '../protocol/principal.js';
export type { OpenRequest, RigInfo } from '../protocol/rig.js';
export type { ActionInput, ActionName, ActionOutput } from './actions.js';
export type { Feed } from './feed.js';
export type { Rig } from './rig.js';
export { Rigyard } from './rigyard.js';
export type { Terminal, TerminalEvent } from './terminal.js';
