import type { Duplex } from 'node:stream';
import type { z } from 'zod';
import type { Guest } from '../../plugin/guest.js';
import type { Refusal, Target, Unreachable } from '../../protocol/egress.js';
import type { LinkStream } from '../../protocol/link.js';
import type { PortInfo } from '../../protocol/ports.js';
import type { Author, Principal } from '../../protocol/principal.js';
import type { forwardRequest } from '../../protocol/requests.js';
import type { CredentialVault } from '../workspace/credential-vault.js';
import type { NetworkRig } from './network-rig.js';
import type { Reach } from './reach.js';

/** What the gate turned away while an action ran. */
export interface EgressWatch extends Disposable {
  refused: Refusal[];
  unreachable: Unreachable[];
}

/** One rig's connections, out through the gate and in through its ports. */
export interface RigNetwork {
  /** Called after each connection to the guest, which must be running. Returns notes for the rig's user. */
  attach(guest: Guest): Promise<string[]>;
  /** Takes a stream that the guest opened. */
  accept(service: string, stream: LinkStream): void;
  /** Sends the guest, which must be running, any network settings that have changed. */
  brief(guest: Guest): Promise<unknown>;
  /** Cuts the connections that are no longer allowed. */
  review(): Promise<void>;
  /** While a person `attends`, a connection that no rule allows waits on an ask to them. */
  watch(attends?: Author): EgressWatch;
  /**
   * Connects a neighbour's client, if the target is a port or a dev domain of this rig. That rejects if nothing
   * listens.
   */
  connectorFor(target: Target): ((client: Duplex) => Promise<void>) | undefined;
  /** All that has passed the gate, either way, on connections that it allowed. */
  gateBytes(): number;
  ports(): PortInfo[];
  forward(caller: Principal, guestPort: number, request: z.output<typeof forwardRequest>): Promise<void>;
  release(caller: Principal, guestPort: number): Promise<void>;
  /** For a hibernated rig: revokes its tokens, and holds only the ports that a person added. `attach` ends this. */
  suspend(): Promise<void>;
  /** Frees its ports and revokes its tokens. Safe to repeat. */
  stop(): Promise<void>;
}

/** All that a network is opened with. */
export interface NetworkTenant extends NetworkRig {
  neighbour(): RigNetwork | undefined;
  reach(): Promise<Reach>;
  /** A token of the coding agent that runs in the rig, good until it is disposed of. The guest never gets it. */
  signInAgent(): Disposable & { token: string };
  credentials: Pick<CredentialVault, 'secretValue' | 'loginToken'>;
}

export interface Networks {
  /** The rules of `settings.toml`, as it stands. */
  rules(): readonly string[];
  onChange(listener: () => void): () => void;
  /** Whether those rules allow all that `wanted` would, with presets spelled out. */
  covers(rules: readonly string[], wanted: string): Promise<boolean>;
  /** Sends a spare machine the network settings that every rig of that surface gets. */
  prebrief(guest: Guest, surface: NetworkRig['surface'], signal: AbortSignal): Promise<void>;
  open(tenant: NetworkTenant): RigNetwork;
  /** The certificate of the CA behind named ports. */
  devCertificate(): Promise<string>;
}
