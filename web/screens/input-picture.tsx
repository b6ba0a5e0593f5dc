import { Keyboard as KeyboardIcon } from 'lucide-react';
import { type ReactNode, type RefObject, useEffect, useMemo, useRef, useState } from 'react';
import type { Picture, PictureInput, RigInfo } from '../../src/client/index.js';
import { IconButton } from '../parts/buttons.js';
import { toast } from '../parts/toasts.js';
import { nameOf } from '../parts/wording.js';
import { LEAVE_HINT } from './chords.js';
import { Keyboard } from './keyboard.js';
import { PictureFrame } from './picture-frame.js';
import { type InputTarget, PictureKeys } from './picture-keys.js';
import { useFreshClicks } from './use-fresh-clicks.js';
import { useInputQueue } from './use-input-queue.js';
import { usePointer } from './use-pointer.js';
import type { Transfers } from './use-transfers.js';
import type { View } from './use-view.js';

/** Sends a person's input to a live picture, in order. `locked` says why they may give none. */
export function useInputTarget(view: View<Picture>, locked: string | undefined): InputTarget {
  const field = useRef<HTMLTextAreaElement>(null);
  const inTurn = useInputQueue();
  const [stream] = useState(() => view.stream);
  const send = useMemo(() => (input: PictureInput) => inTurn(() => stream()?.send(input)), [inTurn, stream]);
  const keyboard = useMemo(() => new Keyboard(send), [send]);
  useEffect(() => keyboard.release(), [keyboard, locked, view.trouble]);
  return { field, locked, keyboard, send, inTurn };
}

export function KeyboardButton({ input: { field, locked } }: { input: InputTarget }): ReactNode {
  return (
    <IconButton
      label={`Type into the rig. ${LEAVE_HINT} it`}
      disabled={locked !== undefined}
      onClick={() => field.current?.focus()}
    >
      <KeyboardIcon />
    </IconButton>
  );
}

interface Props {
  rig: RigInfo;
  canvas: RefObject<HTMLCanvasElement | null>;
  input: InputTarget;
  transfers: Pick<Transfers, 'copy' | 'paste'>;
  inTerminal?: boolean;
}

/** A rig's screen, which takes the pointer and the keyboard. */
export function InputPicture({ rig, canvas, input, transfers, inTerminal = false }: Props): ReactNode {
  const { field, locked, keyboard, send } = input;
  const pointer = usePointer({ canvas, field, keyboard, send: locked ? undefined : send });
  return (
    <PictureFrame
      canvas={canvas}
      label={`The screen of ${nameOf(rig)}`}
      clicks={useFreshClicks(rig)}
      onClick={() => locked && toast(locked, 'orange')}
      {...pointer}
    >
      <PictureKeys input={input} transfers={transfers} inTerminal={inTerminal} />
    </PictureFrame>
  );
}
