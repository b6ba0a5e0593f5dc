import { Group, Stack } from '@mantine/core';
import { X } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { RulesChange } from '../../src/client/index.js';
import { type ExpiringRule, type SharedRules, splitRules } from '../../src/protocol/egress.js';
import { useChange } from '../data/use-change.js';
import { AddLine } from './add-line.js';
import { IconButton } from './buttons.js';
import { Hint } from './hint.js';
import { RuleTime } from './rule-time.js';
import { fromNow } from './wording.js';

interface Props {
  rules: string[];
  expiring: ExpiringRule[] | undefined;
  change?: (change: RulesChange) => Promise<unknown>;
}

/** For a query of rules: no event tells that a workspace's rule has expired. */
export function untilNextExpiry({ state }: { state: { data?: SharedRules } }): number | false {
  const ends = state.data?.expiring?.map(({ expires_at }) => Date.parse(expires_at) - Date.now());
  return ends ? Math.max(1000, Math.min(60_000, ...ends)) : false;
}

export function RuleList({ rules, expiring = [], change }: Props): ReactNode {
  const [time, setTime] = useState('');
  const remove = useChange(async (rule: string) => change?.({ remove: [rule] }));
  const ends = new Map(expiring.map(({ rule, expires_at }) => [rule, `expires ${fromNow(expires_at)}`]));
  return (
    <Stack gap={6}>
      {rules.length === 0 && <Hint small>None.</Hint>}
      {rules.map((rule) => (
        <Group key={rule} justify="space-between" wrap="nowrap">
          <div style={{ minWidth: 0 }}>
            <div className="code">{rule}</div>
            {ends.has(rule) && <Hint small>{ends.get(rule)}</Hint>}
          </div>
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
          placeholder="example.com, npm, GET example.com/v1/*"
          verb="Allow"
          submit={(text) => change({ add: splitRules(text), expires_in: time || undefined })}
        />
      )}
      {change && <RuleTime value={time} onChange={setTime} />}
    </Stack>
  );
}
