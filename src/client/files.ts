import { errnoOf } from '../protocol/errors.js';
import type { ActionOutput } from './actions.js';
import type { Abortable } from './endpoint.js';
import type { CopyOptions, CopyWarning } from './node-copy.js';
import { loadCopying } from './node-host.js';
import { only, signalOf } from './options.js';
import type { Rig } from './rig.js';
import { runScript } from './run-script.js';
import { type Bytes, bytesIn } from './transport.js';

/** The files of a rig. A path starts from `/workspace`, unless it is absolute. */
export class Files {
  readonly #rig: Rig;

  /** @internal */
  constructor(rig: Rig) {
    this.#rig = rig;
  }

  /** Reads a whole file as UTF-8. */
  async readText(path: string, options: Abortable = {}): Promise<string> {
    return new TextDecoder('utf-8', { ignoreBOM: true }).decode(await this.readBytes(path, options));
  }

  /** Reads a whole file. `rig.download` streams one. */
  async readBytes(path: string, options: Abortable = {}): Promise<Uint8Array> {
    const parts: Uint8Array<ArrayBuffer>[] = [];
    for await (const part of bytesIn(await this.#rig.download(path, options)))
      parts.push(part as Uint8Array<ArrayBuffer>);
    return new Uint8Array(await new Blob(parts).arrayBuffer());
  }

  /** Writes text, bytes or a stream to a file, and makes its folders. */
  write(path: string, content: Bytes, options: Abortable & { mode?: number } = {}): Promise<void> {
    return this.#rig.upload(path, content, options);
  }

  /** Lists a folder, or with `depth` its folders too. `truncated` says that it has more than 2,000 entries. */
  list(path = '.', { signal, ...fields }: Abortable & { depth?: number } = {}): Promise<ActionOutput<'list_files'>> {
    return this.#rig.act({ action: 'list_files', path, ...fields }, { signal });
  }

  /** Whether there is a file or a folder at that path. */
  async exists(path: string, options: Abortable = {}): Promise<boolean> {
    try {
      await this.#rig.act({ action: 'list_files', path }, options);
    } catch (error) {
      if (errnoOf(error) === 'not_found') return false;
      // It is no folder. Reading it tells a file from a path that leads through one.
      if (errnoOf(error) !== 'invalid') throw error;
      return this.#rig.act({ action: 'read_file', path, max_lines: 1 }, options).then(
        () => true,
        (refusal: unknown) =>
          ['invalid', 'not_found'].includes(errnoOf(refusal) ?? '') ? false : Promise.reject(refusal),
      );
    }
    return true;
  }

  /** Makes a folder, and those above it. */
  async makeFolder(path: string, options: Abortable = {}): Promise<void> {
    await runScript(this.#rig, 'mkdir -p -- "$1"', path, { signal: signalOf(options), failure: 'made' });
  }

  /** Moves a file or a folder, as `mv` does. */
  async move(from: string, to: string, options: Abortable = {}): Promise<void> {
    await runScript(this.#rig, 'mv -- "$1" "$2"', [from, to], { signal: signalOf(options), failure: 'moved' });
  }

  /** Removes a file, or a folder with all that it holds. It is no error if there is none. */
  async remove(path: string, options: Abortable = {}): Promise<void> {
    await runScript(this.#rig, 'rm -rf -- "$1"', path, { signal: signalOf(options), failure: 'removed' });
  }

  /** In Node: copies a file or a folder of this computer into the rig, as `cp -r` does. */
  async copyIn(from: string, to: string, options: CopyOptions = {}): Promise<void> {
    await (await loadCopying()).copyIn(this.#rig, from, to, only(options, 'signal', 'onProgress'));
  }

  /** In Node: copies a file or a folder out, as `cp -r` does. Gives the entries that it could not copy as they are. */
  async copyOut(from: string, to: string, options: CopyOptions = {}): Promise<CopyWarning[]> {
    return (await loadCopying()).copyOut(this.#rig, from, to, only(options, 'signal', 'onProgress'));
  }
}
