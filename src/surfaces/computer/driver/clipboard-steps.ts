import { readFileSync, statSync } from 'node:fs';
import { shellWord } from '../../../plugin/guest-side.js';
import { absolute, type Clip, copyReply, MAX_IMAGE_BYTES } from '../../shared/driver/clips.js';
import { type Offers, PNG, textOffers, uriList, URIS } from '../../shared/driver/selection.js';
import { Fault } from '../faults.js';
import { CONTROL, keysymOf, SHIFT } from './keysyms.js';
import type { Steps } from './steps.js';

const PNG_START = '89504e47';
/** A program may write to the clipboard a little after the chord. */
const WRITE_MS = 300;
const NOTHING: Clip = { text: '', paths: [] };

const chord = (letter: string, shift: boolean): number[] => [CONTROL, ...(shift ? [SHIFT] : []), keysymOf(letter)];

function existing(paths: string[]): string[] {
  const whole = absolute(paths);
  if (!whole.every((path) => statSync(path, { throwIfNoEntry: false }))) throw new Fault('no_file');
  return whole;
}

/** A file manager takes the files, and a field of text their paths. */
function fileOffers(paths: string[], text = paths.join('\n')): Offers {
  const uris = uriList(paths);
  const copied = Buffer.from(`copy\n${String(uris).trimEnd().replaceAll('\r', '')}`);
  return { ...textOffers(text), [URIS]: uris, 'x-special/gnome-copied-files': copied };
}

function imageIn([path, ...others]: string[]): Buffer | undefined {
  if (path === undefined || others.length > 0) return undefined;
  const stats = statSync(path);
  const bytes = stats.isFile() && stats.size <= MAX_IMAGE_BYTES ? readFileSync(path) : undefined;
  return bytes?.toString('hex', 0, 4) === PNG_START ? bytes : undefined;
}

export const clipboardSteps: Steps<
  'clipboard_read' | 'clipboard_write' | 'paste' | 'copy' | 'offer_files' | 'take_dragged'
> = {
  async clipboard_read({ selection }, { desktop }) {
    if (selection === 'drag' && !desktop.isDragging) throw new Fault('no_drag');
    const clip = await desktop.selections[selection].read({ withImage: false });
    return copyReply({ ...clip, text: clip.text || clip.paths.join('\n') }, false);
  },

  clipboard_write: ({ text }, { desktop }) => desktop.selections.clipboard.offer(textOffers(text)),
  offer_files: async ({ paths }, { desktop }) => desktop.selections.clipboard.offer(fileOffers(existing(paths))),

  paste: ({ text, paths: given = [] }, { desktop, withInput }) =>
    withInput(async () => {
      const paths = existing(given);
      await desktop.windows.managerCaughtUp();
      const { terminal } = await desktop.windows.focused();
      const image = terminal ? undefined : imageIn(paths);
      const files = fileOffers(paths, terminal ? paths.map((path) => `${shellWord(path)} `).join('') : undefined);
      await desktop.selections.clipboard.offer(
        text === undefined ? { ...files, ...(image && { [PNG]: image }) } : textOffers(text),
      );
      await desktop.devices.holding(chord('v', terminal));
      // The program fetches it afterwards, and must have it before the keys that follow.
      await desktop.selections.clipboard.fetched(WRITE_MS * desktop.session.pace);
      return { pasted: text !== undefined ? 'text' : image ? 'image' : 'files' };
    }),

  async copy({ cut, shift }, { desktop, withInput }) {
    const { clipboard } = desktop.selections;
    const { claims } = clipboard;
    await withInput(() => desktop.devices.holding(chord(cut ? 'x' : 'c', shift)));
    const changed = await clipboard.isClaimedSince(claims, WRITE_MS * desktop.session.pace);
    const clip = changed ? await clipboard.read() : NOTHING;
    // A terminal claims the clipboard even when nothing is selected.
    return copyReply(clip, clip.text !== '' || clip.png !== undefined || clip.paths.length > 0);
  },

  async take_dragged(_input, { desktop }) {
    const { draggedOut } = desktop;
    desktop.draggedOut = undefined;
    return copyReply(draggedOut ?? NOTHING, draggedOut !== undefined);
  },
};
