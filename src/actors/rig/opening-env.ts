import type { RigSpec } from '../../events/rig.js';
import { newId } from '../host/ids.js';
import type { Vault } from '../host/vault.js';

type Variables = Record<string, string>;

const keyOf = (id: string): string => `opening-env:${id}`;

/**
 * Holds the variables that a rig is opened with, since events are forever and a value may be a password. The guest
 * gets them at its boot, and keeps them from then on, so a copy of the machine needs nothing from here.
 */
export class OpeningEnv {
  constructor(private readonly vault: Vault) {}

  async put(variables: Variables): Promise<RigSpec['env']> {
    const id = newId('env');
    await this.vault.put(keyOf(id), JSON.stringify(variables));
    return { id, names: Object.keys(variables) };
  }

  async get(env: RigSpec['env']): Promise<Variables> {
    if (!env) return {};
    const stored = await this.vault.get(keyOf(env.id));
    if (stored === undefined) throw new Error("The rig's variables are no longer stored. Open it again.");
    return JSON.parse(stored);
  }

  async remove(env: RigSpec['env']): Promise<void> {
    if (env) await this.vault.remove(keyOf(env.id));
  }
}
