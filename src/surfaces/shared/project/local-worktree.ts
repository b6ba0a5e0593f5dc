import { realpathSync, statSync } from 'node:fs';
import type { Rig, SyncedFolder, SyncResult } from '../../../client/index.js';
import {
  type ActionResult,
  type LocalProject,
  modelText,
  type RigRescues,
  RigyardError,
} from '../../../plugin/index.js';
import type { SavedFile } from '../../../plugin/project.js';
import { type Carried, carryBack } from './carry-back.js';
import { copyWorktree } from './copy-worktree.js';
import { remotesOf } from './host-side.js';
import { type HostFolder, type Pairing, readBase, type Sink } from './rig-side.js';
import { syncWorktree } from './sync.js';
import { sendSaved } from './send-saved.js';
import { watchFolder } from './watch-folder.js';

type Reply<Fields> = Fields & { text: string };

export interface CarryOptions {
  rescue?: string;
  apply?: boolean;
  /** Gets the diff, in place of the reply. */
  output?: Sink;
}

function replyOf<Fields extends object>({ summary, guestTexts, fields }: ActionResult<Fields>): Reply<Fields> {
  return { ...fields, text: modelText([summary], guestTexts) };
}

function rescuesOf(rig: Rig, signal: AbortSignal): RigRescues {
  return {
    list: () => rig.rescues(),
    read: (id) => rig.rescue(id).download({ signal }),
    noteCarried: (id, facts) => rig.rescue(id).noteCarried(facts),
  };
}

/** A folder of this host that the server does not read. This process does the host's side of the work. */
export class LocalWorktree implements LocalProject, SyncedFolder {
  readonly folder: string;

  constructor(
    folder: string,
    private readonly privateFolders: readonly string[],
  ) {
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
      throw new RigyardError('invalid', `worktree: there is no folder ${folder}.`);
    }
    this.folder = realpathSync(folder);
  }

  repositories(): Promise<string[]> {
    return remotesOf(this.folder);
  }

  async upload(rig: Rig, signal: AbortSignal): Promise<string[]> {
    const pairing = this.pairedWith(rig, signal, (await rig.info()).include);
    return (await readBase(pairing.rig)) ? [] : copyWorktree(pairing);
  }

  async sync(rig: Rig, overwrite: boolean, signal: AbortSignal): Promise<SyncResult> {
    return replyOf(await syncWorktree(this.pairedWith(rig, signal, (await rig.info()).include), overwrite && 'kept'));
  }

  async watch(rig: Rig, signal: AbortSignal, onChange: Parameters<SyncedFolder['watch']>[2]): Promise<never> {
    const pairing = this.pairedWith(rig, signal, (await rig.info()).include);
    const send = async (saved: SavedFile[]): Promise<SyncResult | undefined> => {
      const result = await sendSaved(pairing.rig, saved);
      return result && replyOf(result);
    };
    return watchFolder(pairing, (saved) => onChange(saved && (() => send(saved))));
  }

  async carryBack(
    rig: Rig,
    signal: AbortSignal,
    { rescue, apply = false, output }: CarryOptions = {},
  ): Promise<Reply<Carried>> {
    // It becomes a part of the refs' names, and a server gave it.
    if (!/^\w+$/.test(rig.id)) throw new RigyardError('invalid', 'This is not the id of a rig.');
    const rescues = rescuesOf(rig, signal);
    // Asked of the rig itself if it has nothing saved, so that its refusal says why it is gone.
    const isGone =
      rescue !== undefined || ((await rig.info()).close_reason !== null && (await rescues.list()).length > 0);
    const side = isGone ? undefined : this.pairedWith(rig, signal).rig;
    return replyOf(
      await carryBack({ rigId: rig.id, rig: side, rescues, rescue, signal, host: this.onHost(signal), apply, output }),
    );
  }

  private onHost(signal: AbortSignal, include: readonly string[] = []): HostFolder {
    return { folder: this.folder, signal, privateFolders: this.privateFolders, include };
  }

  private pairedWith(rig: Rig, signal: AbortSignal, include?: readonly string[]): Pairing {
    return {
      rigId: rig.id,
      ...this.onHost(signal, include),
      rig(step, input, { output, batch } = {}) {
        const onOutput = (_channel: string, bytes: Uint8Array): unknown => output?.(Buffer.from(bytes));
        return rig.stream({ action: 'worktree_step', step, batch }, { input, onOutput, signal });
      },
    };
  }
}
