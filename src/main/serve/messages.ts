// What the parent and a worker tell each other.
import type { ErrorCode } from '../../protocol/errors.js';
import type { Finding, PluginDescription } from '../../protocol/plugins.js';
import type { Address } from '../listener.js';

export interface Failure {
  type: 'failed';
  code: ErrorCode;
  detail: string;
}

/** A worker has loaded the set-up, and has touched nothing yet. */
export interface Checked {
  type: 'checked';
  address: Address;
  /** Where its events and claims are. */
  stores: string;
  warnings: string[];
  findings: readonly Finding[];
}

export interface ServeOrder {
  type: 'serve';
  listener: { host: string; url: string; pid: number };
  onDemand: boolean;
  rebuild?: boolean;
  /** No server ran before it, so a policy that fails to start may still stop the start. */
  first: boolean;
  /** The sockets of the replaced workers that still have callers. */
  predecessors?: string[];
}

export type ToWorker =
  | ServeOrder
  | { type: 'connection'; number: number }
  | { type: 'stop' | 'describe' }
  // If it has callers left, it stays and listens on that socket.
  | { type: 'leave'; socket?: string }
  | { type: 'successor'; plugins: PluginDescription[] }
  | Failure;

export type ToParent =
  | Checked
  | Failure
  | { type: 'taken'; number: number }
  | { type: 'described'; plugins: PluginDescription[] }
  | { type: 'accepting' | 'serving' | 'unneeded' | 'reload' | 'approved' | 'declined' | 'relaying' };
