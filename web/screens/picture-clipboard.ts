import type { ActionInput, ActionOutput, Rig } from '../../src/client/index.js';
import { copyText } from '../parts/buttons.js';
import { blobOf, bytesIn, download } from '../parts/downloads.js';
import { toast } from '../parts/toasts.js';
import { counted } from '../parts/wording.js';

const scriptedNote = (scripted?: boolean): string =>
  scripted ? ' This engine cannot do that for real, so the page got a scripted event.' : '';
export const fileNameOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);
export const named = (files: readonly { name: string }[]): string =>
  files.length === 1 ? (files[0]?.name ?? '') : counted(files.length, 'file');

/** Each file gets a new folder, so it keeps its name and replaces none. */
async function stage(rig: Rig, files: readonly File[]): Promise<string[]> {
  const paths: string[] = [];
  for (const file of files) {
    const path = `/var/tmp/rigyard-drops/${crypto.getRandomValues(new Uint32Array(2)).join('-')}/${file.name}`;
    await rig.upload(path, bytesIn(file));
    paths.push(path);
  }
  return paths;
}

export async function dropFiles(rig: Rig, files: readonly File[], at: { x: number; y: number }): Promise<void> {
  const { taken, scripted } = await rig.stream({ action: 'drop_at', ...at, paths: await stage(rig, files) });
  if (taken) toast(`Dropped ${named(files)} on the page.${scriptedNote(scripted)}`);
  else toast(`The page did not take ${named(files)} there. Drop on a field or an area that takes files.`, 'orange');
}

export async function pasteIn(rig: Rig, text: string, files: readonly File[]): Promise<void> {
  const content = files.length > 0 ? { paths: await stage(rig, files) } : { text };
  const { scripted } = await rig.stream({ action: 'paste', ...content });
  if (files.length > 0) toast(`Pasted ${named(files)} into the page.${scriptedNote(scripted)}`);
}

async function copyImage(png: Blob): Promise<void> {
  try {
    await navigator.clipboard.write([new ClipboardItem({ 'image/png': png.slice(0, png.size, 'image/png') })]);
    toast('Copied an image.');
  } catch {
    await download('copied.png', bytesIn(png));
    toast('This browser did not let the console copy the image, so it was downloaded.', 'orange');
  }
}

type Copied = ActionOutput<'copy'>;

/** No page can put files on a clipboard, so those are downloaded. */
export async function deliver(rig: Rig, { changed, content, truncated, image_path, paths }: Copied): Promise<void> {
  if (!changed) return toast('Nothing was copied, so your clipboard is as it was.', 'orange');
  if (image_path) return copyImage(await blobOf(await rig.download(image_path)));
  if (paths.length === 0)
    return copyText(content, `Copied ${truncated ? 'the first ' : ''}${counted(content.length, 'character')}.`);
  for (const path of paths) await download(fileNameOf(path), await rig.download(path));
  toast(`Downloaded ${counted(paths.length, 'file')}, since a page cannot put files on your clipboard.`);
}

export async function copyOut(rig: Rig, chord: ActionInput<'copy'>): Promise<Copied> {
  const copied = await rig.stream({ action: 'copy', ...chord });
  await deliver(rig, copied);
  return copied;
}
