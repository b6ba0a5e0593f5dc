import { Text } from '@mantine/core';
import { ChevronLeft, Circle, RotateCwSquare, Square } from 'lucide-react';
import { type ReactNode, useRef, useState } from 'react';
import type { PictureEvent, RigInfo } from '../../src/client/index.js';
import { whyLocked } from '../data/rights.js';
import { useSession } from '../data/session.js';
import { IconButton } from '../parts/buttons.js';
import { toast, toastError } from '../parts/toasts.js';
import { nameOf } from '../parts/wording.js';
import { useCrossing } from './crossing.js';
import { InputPicture, KeyboardButton, useInputTarget } from './input-picture.js';
import { Disconnected, DropScreen } from './overlays.js';
import { useDrawing } from './picture-frame.js';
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

  const input = useInputTarget(view, locked);
  const { inTurn } = input;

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
        <KeyboardButton input={input} />
      </div>
      <DropScreen label={nameOf(rig)} locked={locked} hint={NO_FILES} onDrop={async () => toast(NO_FILES, 'orange')}>
        <div className="picture-box">
          <InputPicture rig={rig} canvas={canvas} input={input} transfers={transfers} />
        </div>
        {view.trouble !== undefined && <Disconnected {...view} />}
      </DropScreen>
    </>
  );
}
