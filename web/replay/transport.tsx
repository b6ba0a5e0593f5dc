import { ActionIcon, Box, Group, NativeSelect, Slider, Switch, Text } from '@mantine/core';
import { Pause, Play } from 'lucide-react';
import type { KeyboardEvent, ReactNode } from 'react';
import { clockTime, dayAndTime } from '../parts/wording.js';
import { colorOf, LANE, Lanes } from './lanes.js';
import type { Reel } from './reel.js';
import type { Playhead } from './use-playhead.js';

const SPEEDS = [0.5, 1, 2, 4, 8, 16];
const KEY_STEPS_MS: Record<string, number> = { ArrowLeft: -1000, ArrowRight: 1000, PageDown: -30_000, PageUp: 30_000 };
const MEANINGS = { agent: 'Agent', person: 'Person', control: 'Under control', trouble: 'Refused or failed' } as const;

export function Transport({ reel, playhead }: { reel: Reel; playhead: Playhead }): ReactNode {
  const { time, playing, speed, skipsIdle, seek, toggle, setSpeed, setSkipsIdle } = playhead;
  const elapsed = time - reel.start;
  const length = reel.end - reel.start;
  const step = (event: KeyboardEvent): void => {
    const ms = KEY_STEPS_MS[event.key];
    if (ms === undefined && event.key !== ' ') return;
    event.preventDefault();
    event.stopPropagation();
    if (ms === undefined) toggle();
    else seek(time + ms);
  };
  return (
    <Box
      px="md"
      py="xs"
      role="group"
      aria-label="Playback"
      bg="var(--mantine-color-body)"
      pos="sticky"
      bottom={0}
      style={{ borderTop: '1px solid var(--line)', zIndex: 30 }}
    >
      <Group gap="xs" align="start" wrap="nowrap">
        {reel.lanes.length > 1 && (
          <Box c="dimmed" fz={11} lh={`${LANE}px`} mt={-2} maw={110} aria-hidden>
            {reel.lanes.map((lane) => (
              <Text key={lane} inherit truncate>
                {lane}
              </Text>
            ))}
          </Box>
        )}
        <div style={{ flex: 1 }} onKeyDownCapture={step}>
          <Box px={4}>
            <Lanes reel={reel} seek={seek} />
          </Box>
          <Slider
            size={4}
            thumbSize={14}
            min={0}
            max={Math.max(1, length)}
            value={Math.round(elapsed)}
            label={clockTime}
            thumbLabel="Time"
            thumbValueText={clockTime(elapsed)}
            onChange={(ms) => seek(reel.start + ms)}
          />
        </div>
      </Group>
      <Group gap="sm" mt="xs" style={{ rowGap: 4 }}>
        <ActionIcon size="lg" radius="xl" aria-label={playing ? 'Pause' : 'Play'} onClick={toggle}>
          {playing ? <Pause /> : <Play />}
        </ActionIcon>
        <Text size="sm" style={{ fontVariantNumeric: 'tabular-nums' }}>
          {clockTime(elapsed)} / {clockTime(length)}
        </Text>
        <NativeSelect
          size="xs"
          aria-label="Speed"
          value={String(speed)}
          data={SPEEDS.map((each) => ({ value: String(each), label: `${each}×` }))}
          onChange={({ target }) => setSpeed(Number(target.value))}
        />
        <Switch
          size="xs"
          label="Skip idle time"
          checked={skipsIdle}
          onChange={({ target }) => setSkipsIdle(target.checked)}
        />
        <Text size="xs" c="dimmed" flex={1} visibleFrom="sm" style={{ fontVariantNumeric: 'tabular-nums' }}>
          {dayAndTime(time)}
        </Text>
        {Object.entries(MEANINGS).map(([kind, meaning]) => (
          <Text key={kind} size="xs" c="dimmed" visibleFrom="lg" aria-hidden>
            <span className="dot" style={{ background: colorOf(kind as keyof typeof MEANINGS) }} /> {meaning}
          </Text>
        ))}
      </Group>
    </Box>
  );
}
