import { Group, Stack } from '@mantine/core';
import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import { useChange } from '../data/use-change.js';
import { AddLine } from './add-line.js';
import { IconButton } from './buttons.js';
import { Hint } from './hint.js';
import { wordsIn } from './wording.js';

/** Changes the rules as they stand on the server, which another person may have added to. */
export type ChangeRules = (change: (rules: string[]) => string[]) => Promise<unknown>;

export function RuleList({ rules, change }: { rules: string[]; change?: ChangeRules }): ReactNode {
  const remove = useChange(async (rule: string) => change?.((all) => all.filter((each) => each !== rule)));
  return (
    <Stack gap={6}>
      {rules.length === 0 && <Hint small>None.</Hint>}
      {rules.map((rule) => (
        <Group key={rule} justify="space-between" wrap="nowrap">
          <span className="code">{rule}</span>
          {change && (
            <IconButton label={`Remove ${rule}`} size={24} onClick={() => remove.mutate(rule)}>
              <X />
            </IconButton>
          )}
        </Group>
      ))}
      {change && (
        <AddLine
          label="Hosts or presets to allow"
          placeholder="example.com, *.example.com, npm"
          verb="Allow"
          submit={(text) => change((all) => [...all, ...wordsIn(text)])}
        />
      )}
    </Stack>
  );
}
