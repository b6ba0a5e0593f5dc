import { Button, Paper, Stack, Text } from '@mantine/core';
import { type DragEvent, type KeyboardEvent, type ReactNode, useState } from 'react';
import { messageOf } from '../../src/protocol/errors.js';
import { hasCode } from '../data/query-client.js';
import { toast, toastError } from '../parts/toasts.js';
import { LEAVE_HINT } from './chords.js';

export function OverScreen({ children, label }: { children: ReactNode; label?: string }): ReactNode {
  return (
    <div className="over-screen">
      <Paper
        p="md"
        maw={420}
        mah="100%"
        shadow="md"
        role={label ? 'dialog' : 'status'}
        aria-label={label}
        style={{ overflow: 'auto', overflowWrap: 'anywhere' }}
      >
        <Stack gap="sm">{children}</Stack>
      </Paper>
    </div>
  );
}

export function Disconnected({ trouble, reopen }: { trouble: unknown; reopen: () => void }): ReactNode {
  const retries = hasCode(trouble, 'unavailable');
  return (
    <OverScreen>
      <Text size="sm">
        {retries
          ? 'The connection is lost. Trying again…'
          : trouble === 'ended'
            ? 'The view has ended.'
            : messageOf(trouble)}
      </Text>
      {!retries && (
        <Button variant="default" onClick={reopen}>
          Retry
        </Button>
      )}
    </OverScreen>
  );
}

interface DropProps {
  label: string;
  /** Why a drop is refused. */
  locked: string | undefined;
  hint: string;
  onDrop: (files: File[], event: DragEvent) => Promise<void>;
  children: ReactNode;
}

/** A screen that takes dropped files. Tab stops at it and goes on; Enter gives it the keyboard. */
export function DropScreen({ label, locked, hint, onDrop, children }: DropProps): ReactNode {
  const [over, setOver] = useState(false);
  const hover = (event: DragEvent): void => {
    event.preventDefault();
    setOver(event.dataTransfer.types.includes('Files'));
  };
  const enter = (event: KeyboardEvent): void => {
    if (event.key !== 'Enter' || event.target !== event.currentTarget) return;
    event.preventDefault();
    event.currentTarget.querySelector('textarea')?.focus();
  };
  const drop = (event: DragEvent): void => {
    event.preventDefault();
    setOver(false);
    const { items, files } = event.dataTransfer;
    if (locked) toast(`Nothing was dropped. ${locked}`, 'orange');
    else if ([...items].some((item) => item.webkitGetAsEntry()?.isDirectory))
      toast('Nothing was dropped: a folder cannot be. Drop its files, or an archive of it.', 'orange');
    else if (files.length > 0) onDrop([...files], event).catch(toastError);
  };
  return (
    <div
      className="screen"
      role="group"
      aria-label={`${label}. Enter goes in, and ${LEAVE_HINT}`}
      tabIndex={0}
      onKeyDown={enter}
      onDragOver={hover}
      onDragLeave={() => setOver(false)}
      onDrop={drop}
    >
      {children}
      {over && (
        <Paper
          pos="absolute"
          top={12}
          left="50%"
          px="sm"
          py={6}
          shadow="md"
          withBorder
          style={{ translate: '-50%', pointerEvents: 'none', zIndex: 20 }}
        >
          {locked ?? hint}
        </Paper>
      )}
    </div>
  );
}
