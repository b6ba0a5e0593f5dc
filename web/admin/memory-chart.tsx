import { Group, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { UsageInfo } from '../../src/client/index.js';
import { Hint } from '../parts/hint.js';
import { timeOfDay } from '../parts/wording.js';

const WIDTH = 1000;
const HEIGHT = 120;
const LEAST_SPAN_MS = 5 * 60_000;
const MB = 1024 ** 2;
const COLORS = {
  Used: 'var(--mantine-color-teal-6)',
  Reserved: 'var(--mantine-color-indigo-4)',
  Budget: 'var(--mantine-color-dimmed)',
};

export const roughSize = (bytes: number): string =>
  bytes < 1024 * MB ? `${Math.round(bytes / MB)} MB` : `${Number((bytes / MB / 1024).toFixed(1))} GB`;

export function MemoryChart({ usage: { samples, memory_budget_bytes: budget } }: { usage: UsageInfo }): ReactNode {
  const { at = '', used_bytes = 0, reserved_bytes = 0 } = samples.at(-1) ?? {};
  const end = Date.parse(at);
  const start = Math.min(end - LEAST_SPAN_MS, Date.parse(samples[0]?.at ?? at));
  const most = Math.max(MB, ...samples.flatMap((sample) => [sample.used_bytes, sample.reserved_bytes]));
  // A budget far above what is reserved would flatten the chart.
  const top = 1.05 * Math.max(most, Math.min(budget, 4 * most));
  const xOf = (time: string): number => (WIDTH * (Date.parse(time) - start)) / (end - start);
  const yOf = (bytes: number): number => HEIGHT * (1 - bytes / top);
  const area = (field: 'used_bytes' | 'reserved_bytes', color: string): ReactNode => {
    const points = samples.map((sample) => `${xOf(sample.at)},${yOf(sample[field])}`).join(' ');
    return (
      <>
        <polygon
          points={`${xOf(samples[0]?.at ?? at)},${HEIGHT} ${points} ${WIDTH},${HEIGHT}`}
          fill={color}
          opacity={0.16}
        />
        <polyline points={points} fill="none" stroke={color} strokeWidth={2} vectorEffect="non-scaling-stroke" />
      </>
    );
  };
  const figures = { Used: used_bytes, Reserved: reserved_bytes, Budget: budget };
  return (
    <>
      <Group gap="xl">
        {Object.entries(figures).map(([name, bytes]) => (
          <div key={name}>
            <Hint small>
              <span className="dot" style={{ background: COLORS[name as keyof typeof COLORS] }} /> {name}
            </Hint>
            <Text fw={600} size="lg">
              {roughSize(bytes)}
            </Text>
          </div>
        ))}
      </Group>
      <div>
        <svg
          role="img"
          aria-label={`Memory since ${timeOfDay(start)}. At most ${roughSize(most)} was reserved or used.`}
          width="100%"
          height={HEIGHT}
          viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
          preserveAspectRatio="none"
          style={{ display: 'block', borderBottom: '1px solid var(--line)' }}
        >
          <line
            x2={WIDTH}
            y1={yOf(budget)}
            y2={yOf(budget)}
            stroke={COLORS.Budget}
            strokeDasharray="4 4"
            vectorEffect="non-scaling-stroke"
          />
          {area('reserved_bytes', COLORS.Reserved)}
          {area('used_bytes', COLORS.Used)}
        </svg>
        <Group justify="space-between" c="dimmed" fz="xs">
          <span>{timeOfDay(start)}</span>
          <span>{timeOfDay(end)}</span>
        </Group>
      </div>
    </>
  );
}
