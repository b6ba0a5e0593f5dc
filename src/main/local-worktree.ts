import { existsSync, realpathSync, statSync } from 'node:fs';
import type { Rig } from '../client/rig.js';
import type { Rigyard } from '../client/rigyard.js';
import type { ActionResult } from '../plugin/action.js';
import { RigyardError } from '../protocol/errors.js';
import { modelText } from '../protocol/model-text.js';
import type { OpenRequest } from '../protocol/requests.js';
import { type Carried, carryBack } from '../surfaces/terminal/worktree/carry-back.js';
import { copyWorktree } from '../surfaces/terminal/worktree/copy-worktree.js';
import { remotesOf } from '../surfaces/terminal/worktree/host-side.js';
import { type Pairing, readBase, type Sink } from '../surfaces/terminal/worktree/rig-side.js';
import { type Synced, syncWorktree } from '../surfaces/terminal/worktree/sync.js';
import { findPlaces } from './places.js';
import { readServerFile } from './server-file.js';

type Reply<Fields> = Fields & { text: string };

/** Whether the server copies this host's folders itself: it is this home's, and the caller is its owner. */
export async function readsFoldersItself(yard: Rigyard): Promise<boolean> {
  return `${readServerFile(findPlaces())?.url}/` === yard.url && (await yard.me()).role === 'owner';
}

function replyOf<Fields extends object>({ summary, guestTexts, fields }: ActionResult<Fields>): Reply<Fields> {
  return { ...fields, text: modelText([summary], guestTexts) };
}

/** A folder that the server cannot read. This process does the host's side of the work. */
export class LocalWorktree {
  readonly folder: string;

  constructor(folder: string) {
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
      throw new RigyardError('invalid', `worktree: there is no folder ${folder}.`);
    }
    this.folder = realpathSync(folder);
  }

  repositories(): Promise<NonNullable<OpenRequest['repositories']>> {
    return remotesOf(this.folder);
  }

  /** Copies it in, unless the rig has a copy. Gives what was left out. */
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
      privateFolders: Object.values(findPlaces())
        .filter(existsSync)
        .map((path) => realpathSync(path)),
      async rig(step, input, output) {
        const onOutput = (_channel: string, bytes: Uint8Array): unknown => output?.(Buffer.from(bytes));
        await rig.stream({ action: 'worktree_step', step }, { input, onOutput, signal });
      },
    };
  }
}
