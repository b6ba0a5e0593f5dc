import { Button, Text } from '@mantine/core';
import { useDebouncedCallback } from '@mantine/hooks';
import { type ClipboardEvent, type ReactNode, useEffect, useEffectEvent, useState } from 'react';
import type { RigInfo, TerminalEvent } from '../../src/client/index.js';
import { LIMITS } from '../../src/protocol/limits.js';
import { formatSize } from '../../src/protocol/units.js';
import { hasCode } from '../data/query-client.js';
import { whyLocked } from '../data/rights.js';
import { useSession } from '../data/session.js';
import { toast } from '../parts/toasts.js';
import { chordOf, LEAVE_HINT, leaves, TERMINAL_HINT, tellLocked } from './chords.js';
import { useCrossing } from './crossing.js';
import { Disconnected, DropScreen, OverScreen } from './overlays.js';
import { DROP_HINT, saveFiles } from './terminal-drops.js';
import { useInputQueue } from './use-input-queue.js';
import { useTerminalCopy } from './use-terminal-copy.js';
import { useView } from './use-view.js';
import { RESET, useXterm } from './use-xterm.js';

const RESIZE_MS = 120;
/** The emulator sends these unasked, and they are nobody's input. */
const FOCUS_REPORTS = ['\x1b[I', '\x1b[O'];

interface Props {
  rig: RigInfo;
  visible: boolean;
  /** The terminal of a program that someone else starts, and whose size stays theirs until this one is used. */
  pty?: string;
  label?: ReactNode;
}

/** The rig's main terminal, which an agent types into too, or another. */
export function Shell({ rig, visible, pty, label = 'Shell' }: Props): ReactNode {
  const session = useSession();
  const handle = session.yard.rig(rig.id);
  const locked = whyLocked(session, rig);
  const { mayPaste } = useCrossing();
  const [xterm, attach] = useXterm('Shell', false);
  const [exited, setExited] = useState(false);
  const inTurn = useInputQueue();
  useTerminalCopy(handle, xterm);

  const view = useView(
    visible && xterm !== undefined && !exited,
    async () => {
      const which = pty ? { pty, existing: true } : !locked && xterm?.room();
      const terminal = await handle.terminal({ sizes: true, answers: false, ...which });
      xterm?.terminal.write(RESET);
      return terminal;
    },
    (event: TerminalEvent) => {
      if (event.type === 'output') return new Promise<void>((drawn) => xterm?.terminal.write(event.bytes, drawn));
      if (event.type === 'size') xterm?.terminal.resize(event.cols, event.rows);
      if (event.type === 'exit') setExited(true);
      return undefined;
    },
  );

  // Two people may have panels of two sizes. The terminal takes that of whoever used it last.
  const claimSize = useDebouncedCallback(() => {
    const room = xterm?.room();
    const fits = room?.cols === xterm?.terminal.cols && room?.rows === xterm?.terminal.rows;
    if (room && !fits && !locked) void view.stream()?.resize(room.cols, room.rows);
  }, RESIZE_MS);
  useEffect(() => (pty ? undefined : xterm?.onRoom(claimSize)), [xterm, claimSize, locked, pty]);

  const type = useEffectEvent((input: string | Uint8Array) => locked || inTurn(() => view.stream()?.write(input)));
  const passes = useEffectEvent((event: KeyboardEvent): boolean => {
    if (locked) tellLocked(event, locked);
    return !leaves(event) && chordOf(event, 'terminal') === undefined;
  });
  useEffect(() => {
    xterm?.terminal.onData((text) => FOCUS_REPORTS.includes(text) || type(text));
    xterm?.terminal.onBinary((text) => type(Uint8Array.from(text, (each) => each.charCodeAt(0))));
    xterm?.terminal.attachCustomKeyEventHandler((event) => passes(event));
  }, [xterm]);

  const paste = (event: ClipboardEvent): void => {
    event.preventDefault();
    event.stopPropagation();
    const text = event.clipboardData.getData('text/plain');
    const files = [...event.clipboardData.files];
    if (locked) return toast(locked, 'orange');
    if (files.length === 0 && new Blob([JSON.stringify(text)]).size > LIMITS.pastedBytes - 100)
      return toast(
        `Nothing was pasted: the text is over ${formatSize(LIMITS.pastedBytes)}. Drop it as a file.`,
        'orange',
      );
    inTurn(async () => {
      if (!(await mayPaste())) return;
      if (files.length > 0) await saveFiles(handle, files, !pty);
      else if (text) await handle.stream({ action: 'pty_paste', text, pty });
    });
  };

  const closed = exited || hasCode(view.trouble, 'not_found');
  const open = (): void => {
    setExited(false);
    view.reopen();
  };
  return (
    <>
      <div className="screen-label">
        {label}
        <Text span inherit flex={1} ta="right" truncate visibleFrom="sm">
          {locked ?? `${TERMINAL_HINT} · ${LEAVE_HINT}`}
        </Text>
      </div>
      <DropScreen
        label="Shell"
        locked={locked}
        hint={DROP_HINT}
        onDrop={(files) => saveFiles(handle, files).then(() => xterm?.terminal.focus())}
      >
        <div ref={attach} className="terminal-box" onPasteCapture={paste} onFocus={claimSize} />
        {closed && (
          <OverScreen>
            <Text size="sm">
              {pty
                ? `${rig.agent} is not running on a terminal.`
                : exited
                  ? 'The shell has ended.'
                  : 'No shell is open.'}
            </Text>
            <Button variant={locked || pty ? 'default' : 'filled'} onClick={open}>
              {locked || pty ? 'Look again' : 'Open the shell'}
            </Button>
          </OverScreen>
        )}
        {!closed && view.trouble !== undefined && <Disconnected {...view} />}
      </DropScreen>
    </>
  );
}
