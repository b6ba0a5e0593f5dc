import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { Client, Fixes } from 'x11';
import type { Clip, Clipboard, Launch } from '../engine.js';

const [TEXT, PNG, URIS] = ['UTF8_STRING', 'image/png', 'text/uri-list'];
const SET_OWNER_MASK = 1;
/** An owner that is busy or hung never answers. */
const ANSWER_MS = 5000;

export const uriList = (paths: string[]): Buffer =>
  Buffer.from(paths.map((path) => `${pathToFileURL(path).href}\r\n`).join(''));

function pathsIn(list: string): string[] {
  return list.split(/\r?\n/).flatMap((line) => {
    try {
      return fileURLToPath(line);
    } catch {
      return []; // It is a comment, or the address of something that is no file.
    }
  });
}

/** The X server's CLIPBOARD selection. */
export class ScreenClipboard implements Clipboard {
  private readonly launch: Launch;
  private readonly display: string;
  private owners = 0;

  constructor(launch: Launch, display: string) {
    this.launch = launch;
    this.display = display;
  }

  /** Each copy claims the selection anew, even by the program that has it already. */
  follow(client: Client, fixes: Fixes, window: number, selection: number): void {
    client.on('event', (event) => event.selection === selection && event.subtype === 0 && this.owners++);
    fixes.SelectSelectionInput(window, selection, SET_OWNER_MASK);
  }

  writes = async (): Promise<number> => this.owners;
  writeText = (text: string): Promise<void> => this.offer(TEXT, Buffer.from(text));
  writeImage = (png: Buffer): Promise<void> => this.offer(PNG, png);
  writeFiles = (paths: string[]): Promise<void> => this.offer(URIS, uriList(paths));

  async readText(): Promise<string> {
    return String((await this.fetch(await this.targets(), TEXT)) ?? '');
  }

  async read(): Promise<Clip> {
    const targets = await this.targets();
    return {
      text: String((await this.fetch(targets, TEXT)) ?? ''),
      png: await this.fetch(targets, PNG),
      paths: pathsIn(String((await this.fetch(targets, URIS)) ?? '')),
    };
  }

  private async targets(): Promise<string[]> {
    return String((await this.fetch(['TARGETS'], 'TARGETS')) ?? '').split('\n');
  }

  /** xclip as an owner hands out what it has, whichever kind it is asked for. */
  private async fetch(offered: string[], target: string): Promise<Buffer | undefined> {
    if (!offered.includes(target)) return undefined;
    const child = this.launch.host.spawn('xclip', [...this.flags(target), '-out'], {
      stdio: ['ignore', 'pipe', 'ignore'],
      timeout: ANSWER_MS * this.launch.pace(),
    });
    const [bytes, [status]] = await Promise.all([buffer(child.stdout as Readable), once(child, 'exit')]);
    return status === 0 ? bytes : undefined;
  }

  /** xclip stays behind, to hand it out. */
  private async offer(target: string, bytes: Buffer): Promise<void> {
    const before = this.owners;
    const child = this.launch.host.spawn('xclip', this.flags(target), { stdio: ['pipe', 'ignore', 'ignore'] });
    // Its failure shows below.
    child.stdin?.on('error', () => {}).end(bytes);
    await once(child, 'exit');
    for (const end = performance.now() + ANSWER_MS * this.launch.pace(); this.owners === before; await sleep(5)) {
      if (performance.now() > end) throw new Error('The clipboard could not be set.');
    }
  }

  private flags(target: string): string[] {
    return ['-display', this.display, '-selection', 'clipboard', '-target', target];
  }
}
