import { Text } from '@mantine/core';
import { useDebouncedCallback, useResizeObserver } from '@mantine/hooks';
import { Volume2, VolumeX } from 'lucide-react';
import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from 'react';
import type { PictureEvent, RigInfo } from '../../src/client/index.js';
import { whyLocked } from '../data/rights.js';
import { useSession } from '../data/session.js';
import { IconButton } from '../parts/buttons.js';
import { nameOf } from '../parts/wording.js';
import { TERMINAL_HINT } from './chords.js';
import { CarriedFiles } from './desktop-files.js';
import { InputPicture, KeyboardButton, useInputTarget } from './input-picture.js';
import { Disconnected, DropScreen } from './overlays.js';
import { PageBar, PageChoices, PageDialog, type PageState } from './page-controls.js';
import { useDrawing } from './picture-frame.js';
import { Speaker } from './speaker.js';
import { pixelAt } from './use-pointer.js';
import { type DesktopState, useTransfers } from './use-transfers.js';
import { useView } from './use-view.js';

const RESIZE_MS = 200;
/** A narrower panel shows a desktop of its own shape, scaled down, since programs do not fit in less. */
const LEAST_DESKTOP_PX = 640;

export function LivePicture({ rig, visible }: { rig: RigInfo; visible: boolean }): ReactNode {
  const session = useSession();
  const handle = session.yard.rig(rig.id);
  const locked = whyLocked(session, rig);
  const canvas = useRef<HTMLCanvasElement>(null);
  const [box, { width, height }] = useResizeObserver<HTMLDivElement>();
  const isDesktop = rig.surface === 'computer';
  const scale = isDesktop && width > 0 ? Math.max(1, LEAST_DESKTOP_PX / width) : 1;
  const size = { width: Math.floor(width * scale), height: Math.floor(height * scale) };
  const [page, setPage] = useState<PageState>();
  const [desktop, setDesktop] = useState<DesktopState>();
  const inTerminal = desktop?.terminal ?? false;
  const [speaker, setSpeaker] = useState<Speaker>();
  useEffect(() => () => speaker?.close(), [speaker]);

  const show = useDrawing(canvas);
  const view = useView(
    visible && size.width > 0 && size.height > 0,
    () => handle.picture({ sound: speaker !== undefined, ...(!locked && size) }),
    (event: PictureEvent) => {
      if ('tabs' in event) setPage(event);
      if ('terminal' in event) setDesktop(event);
      if (event.type === 'sound') speaker?.play(event.pcm);
      if (event.type === 'picture') show(event.jpeg);
    },
  );

  const input = useInputTarget(view, locked);
  const { field, keyboard, send, inTurn } = input;
  const transfers = useTransfers(handle, keyboard, isDesktop, inTerminal);
  const takeDragged = useEffectEvent(() => inTurn(transfers.dragOut));
  useEffect(() => (desktop?.dragged_out ? takeDragged() : undefined), [desktop?.dragged_out]);

  const resize = useDebouncedCallback(
    () => locked || size.width === 0 || size.height === 0 || send({ type: 'resize', ...size }),
    RESIZE_MS,
  );
  useEffect(() => resize(), [resize, size.width, size.height, locked]);

  const toggleSound = (): void => {
    send({ type: 'sound', on: !speaker });
    setSpeaker(speaker ? undefined : new Speaker());
  };
  const choose = (index: number): void => {
    send({ type: 'choose', index });
    field.current?.focus();
  };
  return (
    <>
      <div className="bar">
        {isDesktop ? (
          <Text size="sm" c="dimmed" flex="1 1 0" truncate>
            {inTerminal && !locked ? TERMINAL_HINT : desktop?.title}
          </Text>
        ) : (
          <PageBar rig={handle} tabs={page?.tabs ?? []} disabled={locked !== undefined} />
        )}
        <KeyboardButton input={input} />
        <IconButton label="Sound" aria-pressed={speaker !== undefined} onClick={toggleSound}>
          {speaker ? <Volume2 /> : <VolumeX />}
        </IconButton>
      </div>
      <DropScreen
        label={nameOf(rig)}
        locked={locked}
        hint={isDesktop ? 'Drop to save in ~/Drops' : 'Drop on the page'}
        onDrop={(files, event) => transfers.drop(files, pixelAt(canvas.current, event))}
      >
        <div ref={box} className="picture-box">
          <InputPicture rig={rig} canvas={canvas} input={input} transfers={transfers} inTerminal={inTerminal} />
        </div>
        {page?.dialog && <PageDialog rig={handle} dialog={page.dialog} disabled={locked !== undefined} />}
        {page?.choices && <PageChoices {...page.choices} choose={choose} />}
        <CarriedFiles files={transfers.carried} set={transfers.setCarried} />
        {view.trouble !== undefined && <Disconnected {...view} />}
      </DropScreen>
    </>
  );
}
