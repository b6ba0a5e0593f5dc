import { Badge, Button, Loader } from '@mantine/core';
import { useDocumentVisibility } from '@mantine/hooks';
import { CircleDot, CirclePause, Hand, Lock, Snowflake } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { RigInfo } from '../../src/client/index.js';
import { isPhone } from '../../src/protocol/rig.js';
import { mayReplay, mayUse } from '../data/rights.js';
import { useSession } from '../data/session.js';
import { useChange } from '../data/use-change.js';
import { Confirm, ConfirmButton, IconButton } from '../parts/buttons.js';
import { EnclosureBadge, PrivateBadge } from '../parts/rig-marks.js';
import { Empty } from '../parts/states.js';
import { capitalised, fromNow } from '../parts/wording.js';
import { ActionsMenu, ActionsPane } from '../plugins/rig-actions.js';
import { LivePhone } from '../screens/live-phone.js';
import { LivePicture } from '../screens/live-picture.js';
import { LiveTerminal } from '../screens/live-terminal.js';
import { AskCard } from './ask-card.js';
import { Hibernated, LastingBadge, LastingButton } from './lasting.js';

const SCREENS: Record<string, typeof LiveTerminal> = {
  terminal: LiveTerminal,
  browser: LivePicture,
  computer: LivePicture,
  android: LivePhone,
  ios: LivePhone,
};

export function StopButton({ rig }: { rig: RigInfo }): ReactNode {
  const { yard } = useSession();
  return (
    <ConfirmButton
      title="Stop this machine?"
      text={`${isPhone(rig) ? 'A phone that was started for it is thrown away, and any other is left as it is' : 'What runs in it ends, and its disk is thrown away. Work in its project folder is saved first'}. Its replay stays.`}
      verb="Stop the machine"
      flex="none"
      run={() => yard.rig(rig.id).close()}
    >
      Stop
    </ConfirmButton>
  );
}

function ControlBar({ rig }: { rig: RigInfo }): ReactNode {
  const session = useSession();
  const { yard, me, isAdmin, mayChange } = session;
  const holder = rig.controller?.name;
  const mine = holder === me.name;
  const paused = rig.recording === 'paused';
  const control = useChange(() => yard.rig(rig.id)[mine ? 'releaseControl' : 'takeControl']());
  const recording = useChange(() => yard.rig(rig.id).recording[paused ? 'resume' : 'pause']());
  const mayAct = mayChange && mayUse(session, rig) && (!holder || mine || isAdmin);
  return (
    <div className="bar one-line">
      <EnclosureBadge {...rig} />
      <PrivateBadge rig={rig} />
      <LastingBadge rig={rig} />
      <div className="spacer" />
      <span role="status" className="badges">
        {holder && (
          <Badge variant={mine ? 'filled' : 'light'} color={mine ? 'teal' : 'orange'} leftSection={<Hand />}>
            {mine ? 'You have control' : `${holder} has control`}
          </Badge>
        )}
        {paused && <Badge color="gray">Recording paused</Badge>}
      </span>
      {rig.recording !== 'off' && mayChange && (mine || mayReplay(session, rig)) && (
        <IconButton label={paused ? 'Resume the recording' : 'Pause the recording'} onClick={() => recording.mutate()}>
          {paused ? <CirclePause /> : <CircleDot color="var(--mantine-color-red-6)" />}
        </IconButton>
      )}
      <LastingButton rig={rig} />
      {Object.hasOwn(SCREENS, rig.surface) && mayUse(session, rig) && <ActionsMenu rig={rig} />}
      {mayAct && (
        <Confirm
          title={`Take control from ${holder}?`}
          text="They are left to watch, whatever they are in the middle of."
          verb="Take it"
          onConfirm={() => control.mutate()}
        >
          {(ask) => (
            <Button
              flex="none"
              variant={mine ? 'filled' : 'light'}
              onClick={() => (holder && !mine ? ask() : control.isPending || control.mutate())}
            >
              {mine ? 'Hand back' : 'Take control'}
            </Button>
          )}
        </Confirm>
      )}
      {mayAct && <StopButton rig={rig} />}
    </div>
  );
}

const PARKED = { freezes: 'It is frozen as it was.', pauses_view: 'Only its view is paused, and its apps run on.' };

function Body({ rig }: { rig: RigInfo }): ReactNode {
  const session = useSession();
  const visible = useDocumentVisibility() === 'visible';
  // A view wakes a parked or hibernated rig, so none opens until this version of it is asked to wake.
  const [wokenAt, setWokenAt] = useState(0);
  if (!mayUse(session, rig))
    return (
      <Empty
        icon={<Lock />}
        title="This shell runs on the host"
        text="It is open only to whoever opened it, and to the owner."
      />
    );
  if (rig.state === 'booting') {
    const ask = rig.asks.find(({ topic }) => topic === 'native' || topic === 'phone');
    const stage = ask
      ? `Waiting for ${ask.person ? 'the owner' : 'a person'} to confirm`
      : capitalised(rig.stage ?? 'starting');
    return (
      <Empty icon={<Loader size="sm" />} title="Booting" text={<span role="status">{stage}…</span>}>
        {ask && <AskCard ask={ask} />}
      </Empty>
    );
  }
  const wake = (): void => setWokenAt(rig.version + 1);
  if (rig.state === 'hibernating' || (rig.state === 'hibernated' && rig.version >= wokenAt))
    return <Hibernated rig={rig} wake={wake} />;
  if (rig.state === 'parked' && rig.version >= wokenAt) {
    return (
      <Empty
        icon={<Snowflake />}
        title="The machine is parked"
        text={`${PARKED[rig.park]} It ${rig.lasting ? 'hibernates' : 'closes'} ${fromNow(rig.hibernates_at ?? rig.closes_at ?? rig.expires_at)} unless it is used.`}
      >
        <Button size="sm" onClick={wake}>
          Wake it
        </Button>
      </Empty>
    );
  }
  const Screen = Object.hasOwn(SCREENS, rig.surface) && SCREENS[rig.surface];
  return Screen ? <Screen rig={rig} visible={visible} /> : <ActionsPane rig={rig} />;
}

export function LivePane({ rig }: { rig: RigInfo }): ReactNode {
  return (
    <>
      <ControlBar rig={rig} />
      <Body rig={rig} />
    </>
  );
}
