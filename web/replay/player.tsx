import { Button, NativeSelect, Text, Title } from '@mantine/core';
import { Link2 } from 'lucide-react';
import { type ReactNode, useMemo, useState } from 'react';
import { isoTime } from '../../src/protocol/units.js';
import type { Line } from '../data/activity.js';
import { copyText } from '../parts/buttons.js';
import { useTitle } from '../parts/use-title.js';
import { dayAndTime } from '../parts/wording.js';
import { lastUntil, type Part, reelOf, type Source } from './reel.js';
import { Stage } from './stage.js';
import { Timeline } from './timeline.js';
import { Transport } from './transport.js';
import { usePlayhead } from './use-playhead.js';

interface Props {
  title: string;
  parts: readonly Part[];
  source: Source;
  /** The time to start at, from a link. */
  at: string | null;
  linkTo: (at: string) => string;
  /** What goes below a line of the timeline. */
  below?: (line: Line) => ReactNode;
  /** More buttons. */
  children?: ReactNode;
}

export function Player({ title, parts, source, at, linkTo, below, children }: Props): ReactNode {
  const reel = useMemo(() => reelOf(parts), [parts]);
  const playhead = usePlayhead(reel, Date.parse(at ?? '') || undefined);
  const { time, seek } = playhead;
  const [only, setOnly] = useState('');
  useTitle(`Replay of ${title}`);
  return (
    <div className="full-page">
      <div className="bar">
        <Title fz="md" lineClamp={1} style={{ overflowWrap: 'anywhere' }}>
          Replay of {title}
        </Title>
        <Text size="xs" c="dimmed" flex={1} miw={140}>
          {dayAndTime(reel.start)}
        </Text>
        {reel.lanes.length > 1 && (
          <NativeSelect
            size="xs"
            aria-label="Rigs to show"
            value={only}
            data={[{ value: '', label: 'Follow the action' }, ...reel.lanes]}
            onChange={({ target }) => setOnly(target.value)}
          />
        )}
        <Button
          variant="default"
          leftSection={<Link2 />}
          onClick={() => void copyText(linkTo(isoTime(time)), 'Copied the link to this moment.')}
        >
          Link to this moment
        </Button>
        {children}
      </div>
      <div className="split">
        <Stage source={source} reel={reel} time={time} only={only} />
        <Timeline source={source} reel={reel} current={lastUntil(reel.lines, time)} seek={seek} below={below} />
      </div>
      <Transport reel={reel} playhead={playhead} />
    </div>
  );
}
