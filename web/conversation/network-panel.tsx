import { Badge, Button, Group, Stack, Text, Title } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useMemo } from 'react';
import type { HistoryEvent, Refusal, RigInfo } from '../../src/client/index.js';
import { REFUSALS } from '../../src/protocol/egress.js';
import { whyLocked } from '../data/rights.js';
import { eventsQuery } from '../data/rigs.js';
import { useSession } from '../data/session.js';
import { useChange } from '../data/use-change.js';
import { Hint } from '../parts/hint.js';
import { type ChangeRules, RuleList } from '../parts/rule-list.js';
import { Loaded } from '../parts/states.js';
import { counted } from '../parts/wording.js';

const LISTED = 100;
const USUAL_PORTS = [80, 443];

interface Destination {
  /** The rule that allows it. */
  rule: string;
  count: number;
  /** Why it was refused the last time. */
  reason?: Refusal['reason'];
}

/** The latest first. */
function destinationsOf(events: readonly HistoryEvent[]): Destination[] {
  const found = new Map<string, Destination>();
  for (const { type, data } of events) {
    if (type !== 'EgressAllowed' && type !== 'EgressRefused') continue;
    const { host, port, count } = data;
    const reason = type === 'EgressRefused' ? data.reason : undefined;
    const name = host.includes(':') && !host.startsWith('[') ? `[${host}]` : host;
    const rule = USUAL_PORTS.includes(port) || port === 0 ? name : `${name}:${port}`;
    const before = found.get(rule)?.count ?? 0;
    found.delete(rule);
    found.set(rule, { rule, count: before + count, reason });
  }
  return [...found.values()].slice(-LISTED).reverse();
}

export function NetworkPanel({ rig }: { rig: RigInfo }): ReactNode {
  const session = useSession();
  const handle = session.yard.rig(rig.id);
  const egress = useQuery({ queryKey: ['rig', rig.id, 'egress'], queryFn: () => handle.egress() });
  const { data: events } = useQuery(eventsQuery(session.yard, rig.id));
  const destinations = useMemo(() => destinationsOf(events ?? []), [events]);
  const change: ChangeRules = async (changed) => handle.setEgress(changed((await handle.egress()).allow));
  const allow = useChange((rule: string) => change((rules) => [...rules, rule]));
  const mayChange = !whyLocked(session, rig);
  return (
    <Loaded query={egress}>
      {({ allow: own, inherited }) => {
        const others = Object.entries(inherited).filter(([, rules]) => rules.length > 0);
        const isRule = (rule: string): boolean => [own, ...Object.values(inherited)].flat().includes(rule);
        return (
          <Stack className="scrolls" p="sm" gap="xs">
            <Title order={2}>Connections</Title>
            {destinations.length === 0 && <Hint small>It has not tried to reach any host.</Hint>}
            {destinations.map(({ rule, count, reason }) => {
              const allowable = reason === 'not_allowed' && !isRule(rule) && rule !== '(others)';
              const refused = allowable || (reason && reason !== 'not_allowed');
              return (
                <Group key={rule} gap="xs" wrap="nowrap">
                  <div style={{ flex: 1, minWidth: 0 }}>
                    <div className="code">{rule}</div>
                    <Text c="dimmed" fz={11.5}>
                      {counted(count, 'time')}
                      {reason && refused && `; ${REFUSALS[reason]}`}
                    </Text>
                  </div>
                  <Badge color={refused ? 'red' : 'teal'} flex="none">
                    {refused ? 'Refused' : reason ? 'Now allowed' : 'Allowed'}
                  </Badge>
                  {allowable && mayChange && (
                    <Button
                      size="compact-sm"
                      fz="xs"
                      variant="default"
                      flex="none"
                      aria-label={`Allow ${rule}`}
                      onClick={() => allow.mutate(rule)}
                    >
                      Allow
                    </Button>
                  )}
                </Group>
              );
            })}
            <Title order={2} mt="sm">
              This rig's rules
            </Title>
            <RuleList rules={own} change={mayChange ? change : undefined} />
            {others.map(([source, rules]) => (
              <Text key={source} size="xs" c="dimmed">
                From the {source}: <span className="code">{rules.join(', ')}</span>
              </Text>
            ))}
          </Stack>
        );
      }}
    </Loaded>
  );
}
