import { NativeSelect } from '@mantine/core';
import type { ReactNode } from 'react';

const TIMES = [
  { value: '', label: 'Does not expire' },
  { value: '10m', label: 'For 10 minutes' },
  { value: '1h', label: 'For an hour' },
  { value: '1d', label: 'For a day' },
];

/** How long a new rule lasts. The value is empty for one that does not expire. */
export function RuleTime({ value, onChange }: { value: string; onChange: (time: string) => void }): ReactNode {
  return (
    <NativeSelect
      size="xs"
      aria-label="How long"
      data={TIMES}
      value={value}
      onChange={(event) => onChange(event.target.value)}
    />
  );
}
