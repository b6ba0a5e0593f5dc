import { Alert, Badge, Text } from '@mantine/core';
import { CircleOff, Film, Hand, Lock } from 'lucide-react';
import type { ReactNode } from 'react';
import type { RecordedMoment } from '../../src/client/index.js';
import { COMMANDS_TRACK, RECORDING_FULL } from '../../src/protocol/recording.js';
import { clicksOf } from '../data/activity.js';
import { EnclosureBadge, StateBadge, SurfaceIcon } from '../parts/rig-marks.js';
import { Empty, Failed, Waiting } from '../parts/states.js';
import { nameOf } from '../parts/wording.js';
import { type Printed, RecordedPicture, RecordedTerminal } from './recorded-screens.js';
import { lastUntil, type Reel, type Source, type Track } from './reel.js';
import { useMoment } from './use-moment.js';

const MARK_MS = 1500;
const MAX_SHOWN = 2;

interface Props {
  source: Source;
  track: Track;
  time: number;
}

const NOTHING_YET = (
  <Empty icon={<Film />} title="Nothing was shown yet" text="Press play, or choose a line of the timeline." />
);

function Shown({ moment, track, time }: Omit<Props, 'source'> & { moment: RecordedMoment }): ReactNode {
  const entries = [...moment.opening, ...moment.entries.filter(({ at }) => Date.parse(at) <= time)];
  const picture = entries.findLast((entry) => entry.kind === 'picture');
  if (picture) {
    const line = lastUntil(track.lines, time);
    const clicks = line?.end && time <= Date.parse(line.end.at) + MARK_MS ? clicksOf(line) : [];
    return (
      <RecordedPicture label={`The screen of ${nameOf(track.rig)}`} base64={picture.jpeg_base64} clicks={clicks} />
    );
  }
  const printed = entries.filter((entry): entry is Printed => 'track' in entry);
  const shells = printed.filter((entry) => entry.track !== COMMANDS_TRACK);
  const latest = shells.toSorted((a, b) => a.at.localeCompare(b.at)).at(-1)?.track;
  const terminals = [COMMANDS_TRACK, latest].flatMap((name) => {
    const own = printed.filter((entry) => entry.track === name);
    const label = name === COMMANDS_TRACK ? 'Commands' : `Shell ${name?.replace(/^pty:(main$)?/, '')}`.trim();
    return own.length > 0 ? [<RecordedTerminal key={name} label={label} entries={own} />] : [];
  });
  return terminals.length > 0 ? terminals : NOTHING_YET;
}

function Screens({ source, track, time }: Props): ReactNode {
  const { data, error, begun, refetch } = useMoment(source, track, time);
  const { can_replay, opened_by } = track.rig;
  if (!can_replay) {
    const text = `Output can show what was typed, so it is open only to ${opened_by.person ?? opened_by.name} and admins. The rig's events are in the timeline.`;
    return <Empty icon={<Lock />} title="This recording is private" text={text} />;
  }
  const missing = (title: string, text: string): ReactNode => <Empty icon={<CircleOff />} title={title} text={text} />;
  if (track.events[0]?.data.recorded === false)
    return missing('This rig was not recorded', 'Its events are in the timeline.');
  if (!begun) return NOTHING_YET;
  if (error) return <Failed error={error} retry={() => refetch()} />;
  if (!data) return <Waiting />;
  if (data.damaged)
    return missing(
      'This part is damaged',
      'A backup may have it whole. The rest plays, and the events are in the timeline.',
    );
  if (data.removed)
    return missing('This part is no longer kept', 'Retention has removed it. The events are in the timeline.');
  return <Shown moment={data} track={track} time={time} />;
}

function RigAt({ source, track, time }: Props): ReactNode {
  const { rig, events, stretches, full } = track;
  const { state = 'booting', controller, paused } = lastUntil(track.phases, time) ?? {};
  return (
    <section className="pane" aria-label={`${nameOf(rig)} ${rig.id}`}>
      <div className="bar one-line">
        <SurfaceIcon surface={rig.surface} />
        <Text size="sm" fw={500}>
          {nameOf(rig)}
        </Text>
        {events[0]?.type === 'RigRequested' && (
          <EnclosureBadge surface={rig.surface} enclosure={events[0].data.enclosure} />
        )}
        <div className="spacer" />
        <StateBadge state={state} />{' '}
        {controller && (
          <Badge color="orange" leftSection={<Hand />}>
            {controller} has control
          </Badge>
        )}
        {paused && <Badge color="gray">Recording paused</Badge>}
      </div>
      {full && time >= Date.parse(stretches.at(-1)?.to ?? '') && (
        <Alert color="orange" radius={0} py={6} role="note">
          {RECORDING_FULL}
        </Alert>
      )}
      <Screens source={source} track={track} time={time} />
    </section>
  );
}

interface StageProps {
  source: Source;
  reel: Reel;
  time: number;
  only: string;
}

/** The rigs in which something last happened, as they were at that time. One that has gone gives way to a live one. */
export function Stage({ source, reel, time, only }: StageProps): ReactNode {
  const lastActive = (track: Track): number => lastUntil(track.lines, time)?.at ?? 0;
  const latest = reel.tracks
    .filter((track) => lastActive(track) && (only || track.lane) === track.lane)
    .sort((a, b) => lastActive(b) - lastActive(a));
  const isOver = ({ rig }: Track): boolean => rig.ended_at !== null && Date.parse(rig.ended_at) <= time;
  const chosen = [
    ...latest.slice(0, 1),
    ...latest.slice(1).sort((a, b) => Number(isOver(a)) - Number(isOver(b))),
  ].slice(0, only ? 1 : MAX_SHOWN);
  return (
    <div className="panes">
      {chosen.length === 0 && NOTHING_YET}
      {reel.tracks
        .filter((track) => chosen.includes(track))
        .map((track) => (
          <RigAt key={track.rig.id} source={source} track={track} time={time} />
        ))}
    </div>
  );
}
