import { readFileSync, statSync } from 'node:fs';
import { absolute, copyReply, MAX_IMAGE_BYTES, textReply } from '../../shared/driver/clips.js';
import { Fault, isFault, orDialog } from '../fault.js';
import type { Doc } from './documents.js';
import { press } from './input.js';
import { andSettle } from './settle.js';
import type { Steps } from './steps.js';
import { focusOf } from './targets.js';
import { frameOf, type Visit } from './visit.js';

/** How PNG, JPEG, GIF, WebP and BMP start. */
const IMAGE_START = /^(89504e47|ffd8ff|47494638|52494646.{8}57454250|424d.{8}00000000)/;
/** A page may write to the clipboard a little after the chord. */
const WRITE_MS = 300;

/** PNG is the one kind of image that every engine takes from a clipboard. */
async function imageIn(visit: Visit, [path, ...others]: string[]): Promise<Buffer | undefined> {
  if (path === undefined || others.length > 0 || statSync(path).size > MAX_IMAGE_BYTES) return undefined;
  const bytes = readFileSync(path);
  if (!IMAGE_START.test(bytes.toString('hex', 0, 12))) return undefined;
  try {
    const converted = await visit.call(visit.top, 'toPng', bytes.toString('base64'));
    return bytes[0] === 0x89 ? bytes : Buffer.from(converted, 'base64');
  } catch (error) {
    if (!isFault(error, 'failed')) throw error;
    return undefined; // It only starts like an image.
  }
}

/** Tells whether the page took them. */
async function pasteByScript(visit: Visit, doc: Doc, paths: string[], chordFollows: boolean): Promise<boolean> {
  const carrier = await visit.call(doc, 'addCarrier');
  await visit.guard(() => visit.engine.setFiles(frameOf(doc), carrier, paths));
  return visit.call(doc, 'pasteCarried', carrier, chordFollows);
}

export const clipboardSteps: Steps<'clipboard_read' | 'clipboard_write' | 'paste' | 'copy'> = {
  clipboard_read: async (_input, { engine }) => textReply(await engine.clipboard.readText()),
  async clipboard_write({ text }, { engine }) {
    await engine.clipboard.writeText(text);
  },

  async paste({ text, paths: given = [] }, visit) {
    const { clipboard, pastedFiles } = visit.engine;
    const paths = absolute(given);
    if (!paths.every((path) => statSync(path).isFile())) throw new Fault('failed', 'Only files can be pasted.');
    const image = await imageIn(visit, paths);
    const scripted = image ? !pastedFiles.image : paths.length > pastedFiles.most;
    await visit.guard(async () => {
      if (text !== undefined) return clipboard.writeText(text);
      return image ? clipboard.writeImage(image) : clipboard.writeFiles?.(paths);
    });
    const { doc } = await visit.retry(() => focusOf(visit));
    const pasting = async (): Promise<void> => {
      // The chord still makes an editor insert an image that no script of the page's takes.
      if (scripted && ((await pasteByScript(visit, doc, paths, image !== undefined)) || !image)) return;
      await press(visit, 'ctrl+v');
    };
    await andSettle(visit, () => orDialog(pasting()).then(() => doc));
    return { pasted: text !== undefined ? 'text' : image ? 'image' : 'files', scripted };
  },

  async copy({ cut }, visit) {
    const { clipboard } = visit.engine;
    const before = await visit.guard(() => clipboard.writes());
    const isWritten = async (): Promise<boolean> => (await clipboard.writes()) !== before;
    await andSettle(visit, () => orDialog(press(visit, cut ? 'ctrl+x' : 'ctrl+c')).then(() => undefined));
    await orDialog(visit.until(isWritten, visit.paced(WRITE_MS)));
    const changed = await isWritten();
    return copyReply(await clipboard.read(), changed);
  },
};
