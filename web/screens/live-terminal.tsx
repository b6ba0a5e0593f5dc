import { SegmentedControl, UnstyledButton } from '@mantine/core';
import { ChevronDown, ChevronRight } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import type { RecordedEntry, RigInfo } from '../../src/client/index.js';
import { AGENT_PTY } from '../../src/protocol/agents.js';
import { mayReplay, whyLocked } from '../data/rights.js';
import { useSession } from '../data/session.js';
import { DropScreen } from './overlays.js';
import { Shell } from './shell.js';
import { DROP_HINT, saveFiles } from './terminal-drops.js';
import { useTerminalCopy } from './use-terminal-copy.js';
import { useView } from './use-view.js';
import { fill, RESET, useXterm } from './use-xterm.js';

const SHELL = 'Shell';
const NONE_YET = '\x1b[38;5;247mCommands of an agent show here.\x1b[0m';

function Commands({ id, visible, locked }: { id: string; visible: boolean; locked: string | undefined }): ReactNode {
  const rig = useSession().yard.rig(id);
  const [xterm, attach] = useXterm('Commands and their output', true);
  useTerminalCopy(rig, xterm);
  useEffect(() => xterm?.onRoom(() => fill(xterm)), [xterm]);
  const [empty] = useState({ is: true });
  useView(
    visible && xterm !== undefined,
    async () => {
      const following = new AbortController();
      xterm?.terminal.write(RESET + NONE_YET);
      empty.is = true;
      return Object.assign(rig.recording.follow(following), { [Symbol.dispose]: () => following.abort() });
    },
    (entries: RecordedEntry[]) => {
      for (const entry of entries) {
        if (entry.kind !== 'print' && entry.kind !== 'redraw') continue;
        xterm?.terminal.write(entry.kind === 'redraw' || empty.is ? RESET + entry.text : entry.text);
        empty.is = false;
      }
    },
  );
  return (
    <DropScreen label="Commands" locked={locked} hint={DROP_HINT} onDrop={(files) => saveFiles(rig, files)}>
      <div ref={attach} className="terminal-box" />
    </DropScreen>
  );
}

/** A command that is run as an action has no terminal, so it is shown above the shell, from the recording. */
export function LiveTerminal({ rig, visible }: { rig: RigInfo; visible: boolean }): ReactNode {
  const session = useSession();
  const recorded = mayReplay(session, rig) && rig.recording !== 'off';
  const [open, choose] = useState(rig.agent === null);
  const [shown, show] = useState(rig.agent === null ? SHELL : AGENT_PTY);
  const choices = [{ value: AGENT_PTY, label: rig.agent }, SHELL];
  const label =
    rig.agent === null ? undefined : (
      <SegmentedControl size="xs" aria-label="Terminal" data={choices} value={shown} onChange={show} />
    );
  return (
    <>
      {recorded && (
        <UnstyledButton className="screen-label" aria-expanded={open} onClick={() => choose(!open)}>
          {open ? <ChevronDown /> : <ChevronRight />}
          Commands{rig.recording === 'paused' && ': none show while the recording is paused'}
        </UnstyledButton>
      )}
      {recorded && open && <Commands id={rig.id} locked={whyLocked(session, rig)} visible={visible} />}
      <Shell key={shown} rig={rig} visible={visible} pty={shown === SHELL ? undefined : shown} label={label} />
    </>
  );
}
