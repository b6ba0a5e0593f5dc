import { realpathSync, statSync } from 'node:fs';
import type { Rig } from '../../../client/index.js';
import { type ActionResult, type LocalProject, modelText, RigyardError } from '../../../plugin/index.js';
import { type Carried, carryBack } from './carry-back.js';
import { copyWorktree } from './copy-worktree.js';
import { remotesOf } from './host-side.js';
import { type Pairing, readBase, type Sink } from './rig-side.js';
import { type Synced, syncWorktree } from './sync.js';

type Reply<Fields> = Fields & { text: string };

function replyOf<Fields extends object>({ summary, guestTexts, fields }: ActionResult<Fields>): Reply<Fields> {
  return { ...fields, text: modelText([summary], guestTexts) };
}

export class LocalWorktree implements LocalProject {
  readonly folder: string;
  private readonly privateFolders: readonly string[];

  constructor(folder: string, privateFolders: readonly string[]) {
    this.privateFolders = privateFolders;
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
      throw new RigyardError('invalid', `worktree: there is no folder ${folder}.`);
    }
    this.folder = realpathSync(folder);
  }

  repositories(): Promise<string[]> {
    return remotesOf(this.folder);
  }

  async upload(rig: Rig, signal: AbortSignal): Promise<string[]> {
    const pairing = this.pairedWith(rig, signal);
    return (await readBase(pairing.rig)) ? [] : copyWorktree(pairing);
  }

  async sync(rig: Rig, overwrite: boolean, signal: AbortSignal): Promise<Reply<Synced>> {
    return replyOf(await syncWorktree(this.pairedWith(rig, signal), overwrite));
  }

  async carryBack(rig: Rig, signal: AbortSignal, diff?: Sink): Promise<Reply<Carried>> {
    // It becomes a part of the refs' names, and a server gave it.
    if (!/^\w+$/.test(rig.id)) throw new RigyardError('invalid', 'This is not the id of a rig.');
    return replyOf(await carryBack(this.pairedWith(rig, signal), rig.id, diff));
  }

  private pairedWith(rig: Rig, signal: AbortSignal): Pairing {
    return {
      folder: this.folder,
      signal,
      privateFolders: this.privateFolders,
      async rig(step, input, output) {
        const onOutput = (_channel: string, bytes: Uint8Array): unknown => output?.(Buffer.from(bytes));
        await rig.stream({ action: 'worktree_step', step }, { input, onOutput, signal });
      },
    };
  }
}
