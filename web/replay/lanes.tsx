import { memo, type ReactNode } from 'react';
import { troubleOf } from '../data/activity.js';
import type { Reel, Track } from './reel.js';

const WIDTH = 1000;
export const LANE = 14;

const LEGEND = { agent: 'teal-6', person: 'indigo-5', trouble: 'red-6', control: 'orange-3' };
export const colorOf = (kind: keyof typeof LEGEND): string => `var(--mantine-color-${LEGEND[kind]})`;

function Lane({ track, xOf }: { track: Track; xOf: (time: number) => number }): ReactNode {
  const { phases, lines } = track;
  // However long the replay, there are no more marks than places for them.
  const marks = new Map<number, keyof typeof LEGEND>();
  for (const line of lines) {
    const x = 2 * Math.round(xOf(line.at) / 2);
    const { kind } = line.event.by;
    if (troubleOf(line)) marks.set(x, 'trouble');
    else if (kind !== 'system' && !marks.has(x)) marks.set(x, kind);
  }
  return (
    <>
      {phases.map(({ at, state, controller, paused }, index) => {
        if (state === 'closed' || state === 'failed') return null;
        const next = phases[index + 1];
        const fill = controller ? colorOf('control') : 'var(--mantine-color-default-border)';
        return (
          <rect
            key={index}
            x={xOf(at)}
            width={(next ? xOf(next.at) : WIDTH) - xOf(at)}
            height={LANE - 4}
            fill={fill}
            opacity={paused || state !== 'ready' ? 0.35 : 0.75}
          />
        );
      })}
      {[...marks].map(([x, kind]) => (
        <rect key={`mark ${x}`} x={Math.min(x, WIDTH - 2)} width={2} height={LANE - 4} fill={colorOf(kind)} />
      ))}
    </>
  );
}

/** A picture of the whole timeline, with a lane for each rig. The slider below it does the same for a keyboard. */
export const Lanes = memo(({ reel, seek }: { reel: Reel; seek: (time: number) => void }): ReactNode => {
  const { start, end, tracks, lanes } = reel;
  const height = lanes.length * LANE;
  const xOf = (time: number): number => (WIDTH * (time - start)) / Math.max(1, end - start);
  return (
    <svg
      className="lanes"
      aria-hidden
      height={height}
      viewBox={`0 0 ${WIDTH} ${height}`}
      preserveAspectRatio="none"
      onClick={({ clientX, currentTarget }) => {
        const { left, width } = currentTarget.getBoundingClientRect();
        seek(start + ((end - start) * (clientX - left)) / width);
      }}
    >
      {tracks.map((track) => (
        <g key={track.rig.id} transform={`translate(0 ${lanes.indexOf(track.lane) * LANE})`}>
          <Lane track={track} xOf={xOf} />
        </g>
      ))}
    </svg>
  );
});
