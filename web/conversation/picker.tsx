import { Button, Checkbox, Stack, TextInput } from '@mantine/core';
import { type ReactNode, useState } from 'react';
import { filterChoices } from '../../src/protocol/asks.js';
import { Hint } from '../parts/hint.js';

/** With more choices than this, there is a filter. */
export const FEW_CHOICES = 6;
const SHOWN = 100;

interface Props {
  choices: string[];
  several: boolean;
  busy: boolean;
  answer: (answer: string | string[]) => void;
}

export function Picker({ choices, several, busy, answer }: Props): ReactNode {
  const [filter, setFilter] = useState('');
  const [picked, setPicked] = useState<string[]>([]);
  const found = filterChoices(choices, filter);
  const toggle = (choice: string): void =>
    setPicked(picked.includes(choice) ? picked.filter((each) => each !== choice) : [...picked, choice]);
  return (
    <>
      {choices.length > FEW_CHOICES && (
        <TextInput
          size="xs"
          aria-label="Filter the choices"
          placeholder="Filter"
          value={filter}
          onChange={({ target }) => setFilter(target.value)}
        />
      )}
      <Stack gap={4} mah={180} p={2} style={{ overflow: 'auto' }}>
        {found.slice(0, SHOWN).map((choice) =>
          several ? (
            <Checkbox
              key={choice}
              size="xs"
              label={choice}
              checked={picked.includes(choice)}
              onChange={() => toggle(choice)}
            />
          ) : (
            <Button
              key={choice}
              size="compact-sm"
              fz="xs"
              flex="none"
              justify="start"
              variant="default"
              disabled={busy}
              onClick={() => answer(choice)}
            >
              {choice}
            </Button>
          ),
        )}
        {(found.length === 0 || found.length > SHOWN) && (
          <Hint small>
            {found.length === 0 ? 'Nothing matches.' : `${found.length - SHOWN} more match. Type to narrow them.`}
          </Hint>
        )}
      </Stack>
      {several && (
        <Button size="compact-sm" fz="xs" mr="auto" loading={busy} onClick={() => answer(picked)}>
          {`Choose ${picked.length || 'none'}`}
        </Button>
      )}
    </>
  );
}
