import { type ClipboardEvent, type KeyboardEvent, type ReactNode, type RefObject, useState } from 'react';
import type { PictureInput } from '../../src/client/index.js';
import { chordOf, LEAVE_HINT, leaves, tellLocked } from './chords.js';
import type { Keyboard } from './keyboard.js';
import type { Transfers } from './use-transfers.js';

export interface InputTarget {
  field: RefObject<HTMLTextAreaElement | null>;
  locked: string | undefined;
  keyboard: Keyboard;
  send: (input: PictureInput) => void;
  inTurn: (work: () => unknown) => void;
}

interface Props {
  input: InputTarget;
  transfers: Pick<Transfers, 'copy' | 'paste'>;
  /** Whether a terminal on a desktop has the keyboard. */
  inTerminal: boolean;
}

/** A hidden field that has the keyboard for a picture, so that input methods and paste work as in any other field. */
export function PictureKeys({ input, transfers, inTerminal }: Props): ReactNode {
  const { field, locked, keyboard, send, inTurn } = input;
  const [composing, setComposing] = useState(false);

  const keyDown = ({ nativeEvent: event }: KeyboardEvent<HTMLTextAreaElement>): void => {
    if (leaves(event)) return;
    if (locked) return tellLocked(event, locked);
    const chord = chordOf(event, inTerminal ? 'terminal' : 'picture');
    if (chord === 'paste') return;
    if (chord || keyboard.down(event)) event.preventDefault();
    if (!chord || event.repeat) return;
    keyboard.release();
    inTurn(() => transfers.copy(chord === 'cut'));
  };

  const paste = (event: ClipboardEvent): void => {
    event.preventDefault();
    const text = event.clipboardData.getData('text/plain');
    const files = [...event.clipboardData.files];
    if (locked) return;
    keyboard.release();
    inTurn(() => transfers.paste(text, files));
  };

  const sendText = (area: HTMLTextAreaElement): void => {
    if (area.value && !locked) send({ type: 'text', text: area.value });
    area.value = '';
  };

  return (
    <textarea
      ref={field}
      className="picture-keys"
      tabIndex={-1}
      aria-label={`Keyboard of the rig. ${LEAVE_HINT} it`}
      data-composing={composing || undefined}
      autoCapitalize="off"
      autoComplete="off"
      autoCorrect="off"
      spellCheck={false}
      onKeyDown={keyDown}
      onKeyUp={({ nativeEvent }) => locked || keyboard.up(nativeEvent)}
      onBlur={() => keyboard.release()}
      onPaste={paste}
      onInput={({ nativeEvent, currentTarget }) => nativeEvent.isComposing || sendText(currentTarget)}
      onCompositionStart={() => setComposing(true)}
      onCompositionEnd={({ currentTarget }) => {
        setComposing(false);
        sendText(currentTarget);
      }}
    />
  );
}
