import type { PageApi } from '../page-api.js';
import { elementOf, refOf } from './refs.js';
import { pause } from './settling.js';

let drop: { taken: Promise<boolean>; end: AbortController } | undefined;

/** The files of an input, once they have come. */
export async function transferFrom(ref: number, removes: boolean): Promise<DataTransfer> {
  const carrier = elementOf(ref) as HTMLInputElement;
  for (let tries = 0; tries < 500 && !carrier.files?.length; tries++) await pause(10);
  if (removes) carrier.remove();
  const transfer = new DataTransfer();
  for (const file of carrier.files ?? []) transfer.items.add(file);
  return transfer;
}

export const dropping: Pick<PageApi, 'guardDrop' | 'dropTaken' | 'addCarrier' | 'dropCarried'> = {
  /** A browser opens a file that the page does not take. This takes it in the page's place, and notes that. */
  guardDrop() {
    const end = new AbortController();
    const { signal } = end;
    const isNative = (event: Event): boolean =>
      event.composedPath().some((each) => each instanceof HTMLInputElement && each.type === 'file');
    const taken = new Promise<boolean>((resolve) => {
      const fallBack = (event: Event): void => {
        if (event.defaultPrevented || isNative(event)) return;
        event.preventDefault();
        if (event.type === 'drop') resolve(false);
      };
      for (const type of ['dragover', 'drop']) addEventListener(type, fallBack, { signal });
      addEventListener('drop', () => setTimeout(resolve, 0, true), { capture: true, signal });
    });
    drop?.end.abort();
    drop = { taken, end };
  },

  async dropTaken(withinMs) {
    const taken = await Promise.race([drop?.taken, pause(withinMs)]);
    drop?.end.abort();
    return taken === true;
  },

  addCarrier() {
    const carrier = Object.assign(document.createElement('input'), { type: 'file', multiple: true, hidden: true });
    for (const type of ['input', 'change']) carrier.addEventListener(type, (event) => event.stopPropagation());
    return refOf(document.documentElement.appendChild(carrier));
  },

  async dropCarried(carrier, ref, point) {
    const dataTransfer = await transferFrom(carrier, carrier !== ref);
    const target = elementOf(ref);
    const { x, y, width, height } = target.getBoundingClientRect();
    const init = {
      dataTransfer,
      clientX: point?.x ?? x + width / 2,
      clientY: point?.y ?? y + height / 2,
      bubbles: true,
      cancelable: true,
      composed: true,
    };
    for (const type of ['dragenter', 'dragover', 'drop']) target.dispatchEvent(new DragEvent(type, init));
  },
};
