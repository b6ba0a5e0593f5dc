import type { PageApi } from '../page-api.js';
import { transferFrom } from './drops.js';
import { focusedElement } from './tree.js';

const SWALLOW_MS = 5000;

export const pasting: Pick<PageApi, 'toPng' | 'pasteCarried'> = {
  async toPng(base64) {
    const bitmap = await createImageBitmap(new Blob([Uint8Array.from(atob(base64), (each) => each.charCodeAt(0))]));
    const canvas = Object.assign(document.createElement('canvas'), { width: bitmap.width, height: bitmap.height });
    canvas.getContext('2d')?.drawImage(bitmap, 0, 0);
    bitmap.close();
    return canvas.toDataURL('image/png').replace(/^.*?,/, '');
  },

  async pasteCarried(carrier, chordFollows) {
    const clipboardData = await transferFrom(carrier, true);
    const event = new ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true, composed: true });
    // Firefox gives the event an empty transfer of its own.
    if (event.clipboardData !== clipboardData)
      for (const file of clipboardData.files) event.clipboardData?.items.add(file);
    const taken = !focusedElement().dispatchEvent(event);
    if (chordFollows && !taken) {
      const options = { capture: true, once: true, signal: AbortSignal.timeout(SWALLOW_MS) };
      addEventListener('paste', (real) => real.stopImmediatePropagation(), options);
    }
    return taken;
  },
};
