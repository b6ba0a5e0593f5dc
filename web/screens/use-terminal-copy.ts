import { useEffect, useEffectEvent } from 'react';
import type { Rig } from '../../src/client/index.js';
import { copyText } from '../parts/buttons.js';
import { toastError } from '../parts/toasts.js';
import { counted } from '../parts/wording.js';
import { chordOf } from './chords.js';
import { useCrossing } from './crossing.js';
import type { Xterm } from './use-xterm.js';

/** A selection leaves a live terminal only on the chord or from the browser's menu, and only if the server agrees. */
export function useTerminalCopy(rig: Rig, xterm: Xterm | undefined): void {
  const { mayCopy } = useCrossing();
  const copy = useEffectEvent(async () => {
    const text = xterm?.terminal.getSelection();
    if (!text || !(await mayCopy())) return;
    await rig.stream({ action: 'pty_copy', text_bytes: new Blob([text]).size });
    await copyText(text, `Copied ${counted(text.length, 'character')}.`);
  });
  useEffect(() => {
    const listening = new AbortController();
    const take = (event: Event): void => {
      if (event instanceof KeyboardEvent && chordOf(event, 'terminal') !== 'copy') return;
      event.preventDefault();
      event.stopPropagation();
      copy().catch(toastError);
    };
    for (const type of ['keydown', 'copy', 'cut'])
      xterm?.box.addEventListener(type, take, { capture: true, signal: listening.signal });
    return () => listening.abort();
  }, [xterm]);
}
