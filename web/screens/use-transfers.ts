import { useWindowEvent } from '@mantine/hooks';
import { useRef, useState } from 'react';
import type { PictureEvent, Rig } from '../../src/client/index.js';
import { useCrossing } from './crossing.js';
import { type Carried, dropOnDesktop, pasteOnDesktop, takeDragged } from './desktop-files.js';
import type { Keyboard } from './keyboard.js';
import { copyOut, dropFiles, pasteIn } from './picture-clipboard.js';
import type { Point } from './use-pointer.js';

export type DesktopState = Extract<PictureEvent, { terminal: boolean }>;

/** What crosses between a person and a picture. What may not cross can still be copied and pasted within the rig. */
export interface Transfers {
  copy: (cut: boolean) => Promise<void>;
  paste: (text: string, files: readonly File[]) => Promise<void>;
  drop: (files: readonly File[], at: Point) => Promise<void>;
  dragOut: () => Promise<void>;
  carried: Carried[];
  setCarried: (files: Carried[]) => void;
}

export function useTransfers(rig: Rig, keyboard: Keyboard, isDesktop: boolean, inTerminal: boolean): Transfers {
  const { mayCopy, mayPaste } = useCrossing();
  const [carried, setCarried] = useState<Carried[]>([]);
  // Files cannot go on the person's clipboard, so their next paste means the desktop's, unless they may have copied since.
  const holdsFiles = useRef(false);
  const forget = (): void => void (holdsFiles.current = false);
  useWindowEvent('blur', forget);
  useWindowEvent('copy', forget);

  return {
    carried,
    setCarried,
    async copy(cut) {
      if (!(await mayCopy())) {
        holdsFiles.current = isDesktop;
        return keyboard.tap(cut ? 'x' : 'c', { ctrlKey: true, shiftKey: inTerminal });
      }
      const { changed, paths } = await copyOut(rig, isDesktop ? { cut, shift: inTerminal } : { cut });
      if (changed) holdsFiles.current = isDesktop && paths.length > 0;
    },
    async paste(text, files) {
      const isOwn = holdsFiles.current || (!text && files.length === 0);
      forget();
      if (isOwn || !(await mayPaste())) return keyboard.tap('v', { ctrlKey: true, shiftKey: inTerminal });
      await (isDesktop ? pasteOnDesktop : pasteIn)(rig, text, files);
    },
    async drop(files, at) {
      await (isDesktop ? dropOnDesktop(rig, files) : dropFiles(rig, files, at));
      holdsFiles.current = isDesktop;
    },
    async dragOut() {
      if (await mayCopy()) setCarried(await takeDragged(rig));
    },
  };
}
