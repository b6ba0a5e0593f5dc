import { type ClipboardEvent, type KeyboardEvent, type ReactNode, type Ref, useState } from 'react';
import type { PictureInput, Rig } from '../../src/client/index.js';
import { chordOf, LEAVE_HINT, leaves, tellLocked } from './chords.js';
import { useCrossing } from './crossing.js';
import type { Keyboard } from './keyboard.js';
import { copyOut, pasteIn } from './picture-clipboard.js';

interface Props {
  ref: Ref<HTMLTextAreaElement>;
  rig: Rig;
  locked: string | undefined;
  keyboard: Keyboard;
  send: (input: PictureInput) => void;
  inTurn: (work: () => unknown) => void;
}

/** An unseen field that has the keyboard for a picture, so that input methods and paste work as in any other. */
export function PictureKeys({ ref, rig, locked, keyboard, send, inTurn }: Props): ReactNode {
  const { mayCopy, mayPaste } = useCrossing();
  const [composing, setComposing] = useState(false);

  const keyDown = ({ nativeEvent: event }: KeyboardEvent<HTMLTextAreaElement>): void => {
    if (leaves(event)) return;
    if (locked) return tellLocked(event, locked);
    const chord = chordOf(event, 'picture');
    if (chord === 'paste') return;
    if (chord || keyboard.down(event)) event.preventDefault();
    if (!chord || event.repeat) return;
    keyboard.release();
    // What may not cross can still be copied and pasted within the rig.
    inTurn(async () =>
      (await mayCopy()) ? copyOut(rig, chord === 'cut') : keyboard.tap(chord === 'cut' ? 'x' : 'c', true),
    );
  };

  const paste = (event: ClipboardEvent): void => {
    event.preventDefault();
    const [text, files] = [event.clipboardData.getData('text/plain'), [...event.clipboardData.files]];
    if (locked) return;
    keyboard.release();
    inTurn(async () =>
      (text || files.length > 0) && (await mayPaste()) ? pasteIn(rig, text, files) : keyboard.tap('v', true),
    );
  };

  const sendText = (field: HTMLTextAreaElement): void => {
    if (field.value && !locked) send({ type: 'text', text: field.value });
    field.value = '';
  };

  return (
    <textarea
      ref={ref}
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
