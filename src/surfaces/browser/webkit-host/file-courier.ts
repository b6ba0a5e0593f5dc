import { HELPER } from '../page-api.js';
import { FILE_COURIER } from '../shell-api.js';

interface Parcel {
  frame: string;
  ref: number;
  files: File[];
}

/** Lets the top frame choose files for an input in another. `children` are the frames below this one that the driver knows. */
export function relayFiles(own: string, children: ReadonlySet<Window>): void {
  const pass = (parcel: Parcel): void => {
    for (const child of children) child.postMessage({ [FILE_COURIER]: parcel }, '*');
  };

  const receive = (event: MessageEvent<Record<string, Parcel> | null>): void => {
    const parcel = event.data?.[FILE_COURIER];
    if (!parcel) return;
    event.stopImmediatePropagation();
    if (parcel.frame !== own) return pass(parcel);
    const input: HTMLInputElement = Reflect.get(globalThis, HELPER).element(parcel.ref);
    const transfer = new DataTransfer();
    for (const file of parcel.files) transfer.items.add(file);
    input.files = transfer.files;
    for (const type of ['input', 'change']) input.dispatchEvent(new Event(type, { bubbles: true }));
  };
  addEventListener('message', receive, true);

  // It is kept here, or it could be collected before its files come.
  let picker: HTMLInputElement;
  Object.defineProperty(globalThis, FILE_COURIER, {
    value(frame: string, ref: number): HTMLInputElement {
      picker = Object.assign(document.createElement('input'), { type: 'file', multiple: true });
      picker.addEventListener('change', () => pass({ frame, ref, files: [...(picker.files ?? [])] }));
      return picker;
    },
  });
}
