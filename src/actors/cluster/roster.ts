import type { Lease } from './claims.js';

/** What a server tells the others when it starts. */
export interface HostCard {
  name: string;
  /** Where the others reach it. */
  address: string;
  /** Identifies the computer. Servers on the same one share folders, ports and devices. */
  machine: string;
  home: string;
  version: string;
  memoryBudgetBytes: number;
  surfaces: string[];
  backends: string[];
  sharesBlobs: boolean;
  /** The server stops once its own callers have left, so it takes no rigs from other hosts. */
  onDemand: boolean;
}

export interface ClusterHost extends HostCard {
  id: string;
  state: 'up' | 'lost' | 'stopped';
  /** Since the database last heard from it, by the database's clock. */
  silentMs: number;
  leaseMs: number;
}

/** Whether the host is up, and has sent a heartbeat within half a lease. */
export const isResponsive = ({ state, silentMs, leaseMs }: ClusterHost): boolean =>
  state === 'up' && silentMs < leaseMs / 2;

export interface Heartbeat {
  members: ClusterHost[];
  /** All that this host holds, with those that it has just taken from dead hosts. */
  leases: Lease[];
  /** The hosts that this beat declared dead. */
  declared: string[];
}

/** The servers that share a store, as one of them sees them. */
export interface Roster {
  readonly id: string;
  /** Whether there can be others. */
  readonly isShared: boolean;
  /** Undefined if the store can neither be lost nor shared. */
  readonly beatMs: number | undefined;
  join(card: HostCard): Promise<void>;
  /**
   * Renews this host's lease. A host that has itself been heard for a whole lease declares dead those that have not, so
   * an outage of the database kills nobody. `steady` is false if the last beat failed.
   */
  beat(steady: boolean): Promise<Heartbeat>;
  members(): Promise<ClusterHost[]>;
  /** Whether this host has that duty, which is work that only one host should do. It keeps a duty while it is up. */
  holds(duty: string): Promise<boolean>;
  leave(): Promise<void>;
}
