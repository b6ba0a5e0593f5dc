// `rigyard/local`: what a program in Node can do on its own computer.
import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Abortable } from '../client/endpoint.js';
import type { BootOptions, Rig } from '../client/rig.js';
import { Rigyard } from '../client/rigyard.js';
import { findPlaces } from '../home/places.js';
import '../protocol/dispose-symbols.js';
import type { OpenRequest } from '../protocol/requests.js';
import type { RigInfo } from '../protocol/rig.js';
import { LocalWorktree } from '../surfaces/shared/project/local-worktree.js';
import { connect as findServer, readsFoldersItself } from './connection.js';

/** A folder of this host, with this process to read it. Rigyard's own home and cache are never a part of it. */
export function localFolder(path: string): LocalWorktree {
  const { home, cache } = findPlaces();
  return new LocalWorktree(
    path,
    [home, cache].map((each) => (existsSync(each) ? realpathSync(each) : each)),
  );
}

/** @internal The fields of an open whose folder this process will upload. */
export async function uploadFields(yard: Rigyard, local: LocalWorktree): Promise<Partial<OpenRequest>> {
  const repositories = (await yard.me()).kind === 'person' ? await local.repositories() : [];
  return { worktree: undefined, local_worktree: local.folder, repositories };
}

/** A `worktree` is a folder of this computer, which is uploaded if the server cannot read it. */
class LocalRigyard extends Rigyard {
  readonly #uploads = new WeakMap<RigInfo, LocalWorktree>();

  override async start(request: OpenRequest, options?: Abortable): Promise<RigInfo> {
    if (!request.worktree) return super.start(request, options);
    if (await readsFoldersItself(this))
      return super.start({ ...request, worktree: resolve(request.worktree) }, options);
    const local = localFolder(request.worktree);
    const { repositories, ...fields } = await uploadFields(this, local);
    const all = [...(repositories ?? []), ...(request.repositories ?? [])];
    const started = await super.start({ ...request, ...fields, repositories: all }, options);
    if (started.local_worktree === local.folder) this.#uploads.set(started, local);
    return started;
  }

  protected override async makeReady(rig: Rig, started: RigInfo, options: BootOptions): Promise<RigInfo> {
    const info = await super.makeReady(rig, started, options);
    await this.#uploads.get(started)?.upload(rig, options.signal ?? new AbortController().signal);
    return info;
  }
}

/**
 * Finds the server as the command line does: that of `RIGYARD_URL`, or else this computer's own, which it starts if need
 * be. A server that was started so runs at least until this process ends.
 */
export async function connect(): Promise<Rigyard> {
  const { url, token } = await findServer((warning) => process.emitWarning(warning), { unref: true });
  return new LocalRigyard({ url, token });
}
