import { Text } from '@mantine/core';
import { ChevronLeft, Circle, Keyboard as KeyboardIcon, RotateCwSquare, Square } from 'lucide-react';
import { type ReactNode, useEffect, useMemo, useRef, useState } from 'react';
import type { PictureEvent, PictureInput, RigInfo } from '../../src/client/index.js';
import { whyLocked } from '../data/rights.js';
import { useSession } from '../data/session.js';
import { IconButton } from '../parts/buttons.js';
import { toast, toastError } from '../parts/toasts.js';
import { nameOf } from '../parts/wording.js';
import { LEAVE_HINT } from './chords.js';
import { useCrossing } from './crossing.js';
import { Keyboard } from './keyboard.js';
import { Disconnected, DropScreen } from './overlays.js';
import { PictureFrame, useDrawing } from './picture-frame.js';
import { PictureKeys } from './picture-keys.js';
import { useFreshClicks } from './use-fresh-clicks.js';
import { useInputQueue } from './use-input-queue.js';
import { usePointer } from './use-pointer.js';
import { useView } from './use-view.js';

const BUTTONS = [
  { key: 'back', label: 'Back', icon: <ChevronLeft />, on: ['android'] },
  { key: 'home', label: 'Home', icon: <Circle />, on: ['android', 'ios'] },
  { key: 'app_switch', label: 'Recent apps', icon: <Square />, on: ['android'] },
];
const NO_FILES = 'A phone takes no files here. Apps are installed from the worktree or the terminal rig.';

export function LivePhone({ rig, visible }: { rig: RigInfo; visible: boolean }): ReactNode {
  const session = useSession();
  const handle = session.yard.rig(rig.id);
  const locked = whyLocked(session, rig);
  const canvas = useRef<HTMLCanvasElement>(null);
  const field = useRef<HTMLTextAreaElement>(null);
  const [isWide, setWide] = useState(false);
  const show = useDrawing(canvas);
  const view = useView(
    visible,
    () => handle.picture(),
    (event: PictureEvent) => {
      if (event.type === 'picture') show(event.jpeg);
      if (event.type === 'state') setWide(event.width > event.height);
      if (event.type === 'refused' && event.error.code !== 'rig_closed') toastError(event.error);
    },
  );

  const inTurn = useInputQueue();
  const [stream] = useState(() => view.stream);
  const send = useMemo(() => (input: PictureInput) => inTurn(() => stream()?.send(input)), [inTurn, stream]);
  const keyboard = useMemo(() => new Keyboard(send), [send]);
  const pointer = usePointer({ canvas, field, keyboard, send: locked ? undefined : send });
  useEffect(() => keyboard.release(), [keyboard, locked, view.trouble]);

  const { mayPaste } = useCrossing();
  const transfers = {
    copy: async (): Promise<void> => toast("A phone's clipboard cannot be copied out.", 'orange'),
    async paste(text: string): Promise<void> {
      if (!text) toast('A phone takes only text from your clipboard.', 'orange');
      else if (await mayPaste()) await handle.stream({ action: 'paste', text });
    },
  };
  const rotate = async (): Promise<void> => {
    const { turned } = await handle.act({ action: 'rotate', orientation: isWide ? 'portrait' : 'landscape' });
    if (!turned) toast('What the screen shows keeps its orientation.', 'orange');
  };
  const disabled = locked !== undefined;
  return (
    <>
      <div className="bar">
        <Text size="sm" c="dimmed" flex="1 1 0" truncate>
          {rig.device}
        </Text>
        {BUTTONS.filter(({ on }) => on.includes(rig.surface)).map(({ key, label, icon }) => (
          <IconButton
            key={key}
            label={label}
            disabled={disabled}
            onClick={() => inTurn(() => handle.act({ action: 'key', key }))}
          >
            {icon}
          </IconButton>
        ))}
        <IconButton label="Rotate" disabled={disabled} onClick={() => inTurn(rotate)}>
          <RotateCwSquare />
        </IconButton>
        <IconButton
          label={`Type into the rig. ${LEAVE_HINT} it`}
          disabled={disabled}
          onClick={() => field.current?.focus()}
        >
          <KeyboardIcon />
        </IconButton>
      </div>
      <DropScreen label={nameOf(rig)} locked={locked} hint={NO_FILES} onDrop={async () => toast(NO_FILES, 'orange')}>
        <div className="picture-box">
          <PictureFrame
            canvas={canvas}
            label={`The screen of ${nameOf(rig)}`}
            clicks={useFreshClicks(rig)}
            onClick={() => locked && toast(locked, 'orange')}
            {...pointer}
          >
            <PictureKeys
              ref={field}
              inTerminal={false}
              transfers={transfers}
              locked={locked}
              keyboard={keyboard}
              send={send}
              inTurn={inTurn}
            />
          </PictureFrame>
        </div>
        {view.trouble !== undefined && <Disconnected {...view} />}
      </DropScreen>
    </>
  );
}
