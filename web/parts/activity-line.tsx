import { Badge, Group, Loader, Stack, Text, UnstyledButton } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { RecordedMoment } from '../../src/client/index.js';
import { describeFacts } from '../../src/events/describe.js';
import { describeAuthor } from '../../src/protocol/principal.js';
import { formatDuration } from '../../src/protocol/units.js';
import { type Line, troubleOf } from '../data/activity.js';
import { AuthorIcon } from './rig-marks.js';
import { timeOfDay } from './wording.js';

export type ReadMoment = (rig: string, at: string) => Promise<RecordedMoment>;

/** A result is recorded just after its action's end, so it may open the next stretch. */
async function resultOf({ rig, end }: Line, read: ReadMoment): Promise<{ text: string; typed?: string } | null> {
  const within = ({ entries }: RecordedMoment) =>
    entries.flatMap((each) => (each.kind === 'result' && each.action_id === end?.data.action_id ? [each] : [])).at(-1);
  const moment = await read(rig, end?.at ?? '');
  return within(moment) ?? (moment.until === null ? undefined : within(await read(rig, moment.until))) ?? null;
}

function Details({ line, read }: { line: Line; read: ReadMoment | undefined }): ReactNode {
  const { key, end, event } = line;
  const { data: result, isLoading } = useQuery({
    queryKey: ['result', key],
    queryFn: read && (() => resultOf(line, read)),
    enabled: Boolean(read && end),
    meta: { onRequest: true },
  });
  const text =
    result?.text ?? (isLoading ? '…' : describeFacts(end ? end.data.result : (event.data.input ?? event.data)));
  const input = describeFacts(event.data.input);
  return (
    <Stack gap={4} px={12} pb={8} pl={37}>
      {end && !line.text.endsWith(input) && <pre className="output">{input}</pre>}
      {result?.typed && <pre className="output">{`typed: ${result.typed}`}</pre>}
      {text && (
        <pre className="output" tabIndex={0} style={{ maxHeight: 220, overflow: 'auto' }}>
          {text}
        </pre>
      )}
    </Stack>
  );
}

interface Props {
  line: Line;
  /** The rig's name, where there are several. */
  where?: string;
  current?: boolean;
  expanded: boolean;
  /** Undefined if the recording is not open to this person. */
  read: ReadMoment | undefined;
  onClick: () => void;
}

export function ActivityLine({ line, where, current, expanded, read, onClick }: Props): ReactNode {
  const { event, end, at, text } = line;
  const isAction = event.type === 'ActionStarted';
  const trouble = troubleOf(line);
  const facts = [describeAuthor(event.by), where, timeOfDay(at), end && formatDuration(Date.parse(end.at) - at)];
  return (
    <>
      <UnstyledButton className="row" aria-expanded={expanded} aria-current={current} onClick={onClick}>
        <AuthorIcon by={event.by} />
        <span style={{ flex: 1, minWidth: 0 }}>
          <Text
            component="span"
            inherit={!isAction}
            fz={isAction ? 12 : 13}
            className={isAction ? 'code' : undefined}
            lineClamp={expanded ? 8 : 2}
            style={{ overflowWrap: 'anywhere' }}
          >
            {text}
          </Text>
          <Group component="span" gap={6}>
            <Text component="span" c="dimmed" fz={11.5}>
              {facts.filter(Boolean).join(' · ')}
            </Text>
            {trouble && (
              <Badge component="span" color="red" size="sm">
                {trouble}
              </Badge>
            )}
            {isAction && !end && <Loader size={11} role="img" aria-label="running" />}
          </Group>
        </span>
      </UnstyledButton>
      {expanded && <Details line={line} read={read} />}
    </>
  );
}
