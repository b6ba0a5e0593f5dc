import { writeFileSync } from 'node:fs';
import type { Clip } from '../../../shared/driver/clips.js';
import type { Clipboard } from '../engine.js';

/** A page gets `navigator.clipboard` only in a secure context, which a file is and a blank page is not. */
const SCRATCH_FILE = '/root/profile/clipboard.html';

/** What the clipboard needs of the browser. */
interface Scratchpad {
  open(url: string): Promise<string>;
  evaluate(page: string, expression: string): Promise<string | undefined>;
  command(page: string, name: 'copy' | 'paste'): Promise<unknown>;
}

/** Until then, a page drops its input. */
const FIRST_FRAME = 'new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(() => resolve())))';
const COUNT_WRITES = `globalThis.writes = 0; navigator.clipboard.addEventListener('clipboardchange', () => writes++); ''`;
const TEXT = `({ clipboardData }) => clipboardData.getData('text/plain')`;
const ALL = `async ({ clipboardData }) => {
  const text = clipboardData.getData('text/plain');
  const image = [...clipboardData.files].find(({ type }) => type === 'image/png');
  return JSON.stringify({ text, png: image && new Uint8Array(await image.arrayBuffer()).toBase64() });
}`;

/** Headless Chromium keeps a clipboard of its own, which only a page can reach. No page of the rig's is involved. */
export class ChromiumClipboard implements Clipboard {
  private scratch: Promise<string> | undefined;

  constructor(private readonly pad: Scratchpad) {}

  readText = (): Promise<string> => this.onCommand('paste', TEXT);
  writes = async (): Promise<number> => Number(await this.evaluate('String(writes)'));

  async read(): Promise<Clip> {
    const { text = '', png }: { text?: string; png?: string } = JSON.parse(
      (await this.onCommand('paste', ALL)) || '{}',
    );
    return { text, png: png === undefined ? undefined : Buffer.from(png, 'base64'), paths: [] };
  }

  async writeText(text: string): Promise<void> {
    await this.onCommand(
      'copy',
      `(event) => { event.clipboardData.setData('text/plain', ${JSON.stringify(text)}); event.preventDefault(); }`,
    );
    await this.flush();
  }

  async writeImage(png: Buffer): Promise<void> {
    const blob = `new Blob([Uint8Array.fromBase64('${png.toString('base64')}')], { type: 'image/png' })`;
    await this.evaluate(`navigator.clipboard.write([new ClipboardItem({ 'image/png': ${blob} })])`);
    await this.flush();
  }

  /** A write is only on its way, and another page could paste before it. A read from the same page comes after it. */
  private flush(): Promise<unknown> {
    return this.readText();
  }

  private async onCommand(name: 'copy' | 'paste', listener: string): Promise<string> {
    await this.evaluate(`globalThis.done = ''; document.on${name} = (event) => void (done = (${listener})(event)); ''`);
    await this.pad.command(await this.page(), name);
    return (await this.evaluate('done')) ?? '';
  }

  /** A page that has failed is not used again. */
  private async evaluate(expression: string): Promise<string | undefined> {
    try {
      return await this.pad.evaluate(await this.page(), expression);
    } catch (error) {
      this.scratch = undefined;
      throw error;
    }
  }

  private page(): Promise<string> {
    const open = async (): Promise<string> => {
      writeFileSync(SCRATCH_FILE, '<!doctype html>');
      const page = await this.pad.open(`file://${SCRATCH_FILE}`);
      await this.pad.evaluate(page, FIRST_FRAME);
      await this.pad.evaluate(page, COUNT_WRITES);
      return page;
    };
    return (this.scratch ??= open());
  }
}
