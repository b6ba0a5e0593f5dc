import { Badge, Button, Loader, Tooltip } from '@mantine/core';
import { CalendarClock, Moon } from 'lucide-react';
import type { ReactNode } from 'react';
import type { RigInfo } from '../../src/client/index.js';
import { whyHibernated } from '../../src/protocol/lasting.js';
import { whyLocked } from '../data/rights.js';
import { useSession } from '../data/session.js';
import { useChange } from '../data/use-change.js';
import { Confirm, IconButton } from '../parts/buttons.js';
import { Empty } from '../parts/states.js';
import { fromNow } from '../parts/wording.js';

export function LastingBadge({ rig }: { rig: RigInfo }): ReactNode {
  if (!rig.lasting) return null;
  return (
    <Tooltip label={`It hibernates where another rig would close. Its lifetime ends ${fromNow(rig.expires_at)}.`}>
      <Badge color="violet" leftSection={<CalendarClock />} miw={36} style={{ flexShrink: 100 }}>
        Lasting
      </Badge>
    </Tooltip>
  );
}

/** Makes a throwaway rig lasting, and hibernates a lasting one. */
export function LastingButton({ rig }: { rig: RigInfo }): ReactNode {
  const session = useSession();
  const handle = session.yard.rig(rig.id);
  const change = useChange(() => (rig.lasting ? handle.hibernate() : handle.makeLasting()));
  if (!rig.can_fork || whyLocked(session, rig) || (rig.state !== 'ready' && rig.state !== 'parked')) return null;
  const [verb, icon, text] = rig.lasting
    ? [
        'Hibernate',
        <Moon key="" />,
        'It is saved to disk with all its programs, until its next use. Running actions are cancelled.',
      ]
    : [
        'Make lasting',
        <CalendarClock key="" />,
        'It then hibernates when it is idle or the server stops, and you can come back to it until its lifetime ends.',
      ];
  return (
    <Confirm
      title={rig.lasting ? 'Hibernate this machine?' : 'Make this machine lasting?'}
      text={text}
      verb={verb}
      color="violet"
      onConfirm={() => change.mutate()}
    >
      {(ask) => (
        <IconButton label={`${verb}…`} loading={change.isPending} onClick={ask}>
          {icon}
        </IconButton>
      )}
    </Confirm>
  );
}

/** In place of the screen of a rig that is hibernating or hibernated. */
export function Hibernated({ rig, wake }: { rig: RigInfo; wake: () => void }): ReactNode {
  const { hibernation, expires_at } = rig;
  if (!hibernation)
    return (
      <Empty icon={<Loader size="sm" />} title="Hibernating" text={<span role="status">Saving the machine…</span>} />
    );
  const { reason, lost_memory } = hibernation;
  const kept =
    lost_memory === null
      ? 'It is on disk, with all its programs.'
      : `${lost_memory} It has its files, and wakes without its programs.`;
  return (
    <Empty
      icon={<Moon />}
      title={`The machine hibernated ${whyHibernated(reason)}`}
      text={`${kept} Its lifetime ends ${fromNow(expires_at)}.`}
    >
      <Button size="sm" onClick={wake}>
        Wake it
      </Button>
    </Empty>
  );
}
