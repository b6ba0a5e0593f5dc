import { Badge, Button, Group, Stack, Text, Title } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useMemo } from 'react';
import type { HistoryEvent, Refusal, RigInfo, RulesChange } from '../../src/client/index.js';
import { REFUSALS } from '../../src/protocol/egress.js';
import { whyLocked } from '../data/rights.js';
import { eventsQuery } from '../data/rigs.js';
import { useSession } from '../data/session.js';
import { useChange } from '../data/use-change.js';
import { Hint } from '../parts/hint.js';
import { RuleList, untilNextExpiry } from '../parts/rule-list.js';
import { Loaded } from '../parts/states.js';
import { counted } from '../parts/wording.js';

const LISTED = 100;
const USUAL_PORTS = [80, 443];
const NO_REQUEST = { method: undefined, path: undefined, status: undefined };
/** As a rule, such a request would allow more than itself, or nothing. */
const UNFIT_FOR_RULE = /[*[…]|^\S+ [^/]*\/?$/;

interface Destination {
  /** The rule that allows it. */
  rule: string;
  count: number;
  /** Why it was refused the last time. */
  reason?: Refusal['reason'];
  /** Of the last reply, if it is a request. */
  status?: number | null;
}

/** The latest first. */
function destinationsOf(events: readonly HistoryEvent[]): Destination[] {
  const found = new Map<string, Destination>();
  for (const { type, data } of events) {
    if (type !== 'EgressAllowed' && type !== 'EgressRefused' && type !== 'EgressRequested') continue;
    const { host, port, count } = data;
    const reason = type === 'EgressRefused' ? data.reason : undefined;
    const name = host.includes(':') && !host.startsWith('[') ? `[${host}]` : host;
    const hosts = USUAL_PORTS.includes(port) || port === 0 ? name : `${name}:${port}`;
    const { method, path, status } = type === 'EgressAllowed' ? NO_REQUEST : data;
    const rule = method && port !== 0 ? `${method} ${hosts}${path}` : hosts;
    const before = found.get(rule)?.count ?? 0;
    found.delete(rule);
    found.set(rule, { rule, count: before + count, reason, status });
  }
  return [...found.values()].slice(-LISTED).reverse();
}

export function NetworkPanel({ rig }: { rig: RigInfo }): ReactNode {
  const session = useSession();
  const handle = session.yard.rig(rig.id);
  const egress = useQuery({
    queryKey: ['rig', rig.id, 'egress'],
    queryFn: () => handle.egress(),
    refetchInterval: untilNextExpiry,
  });
  const { data: secrets = [] } = useQuery({ queryKey: ['rig', rig.id, 'secrets'], queryFn: () => handle.secrets() });
  const { data: events } = useQuery(eventsQuery(session.yard, rig.id));
  const destinations = useMemo(() => destinationsOf(events ?? []), [events]);
  const change = (body: RulesChange): Promise<unknown> => handle.changeEgress(body);
  const allow = useChange((rule: string) => change({ add: [rule] }));
  const mayChange = !whyLocked(session, rig);
  return (
    <Loaded query={egress}>
      {({ allow: own, inherited, expiring }) => {
        const others = Object.entries(inherited).filter(([, rules]) => rules.length > 0);
        const isRule = (rule: string): boolean => [own, ...Object.values(inherited)].flat().includes(rule);
        return (
          <Stack className="scrolls" p="sm" gap="xs">
            <Title order={2}>Connections</Title>
            {destinations.length === 0 && <Hint small>It has not tried to reach any host.</Hint>}
            {destinations.map(({ rule, count, reason, status }) => {
              const allowable = reason === 'not_allowed' && !isRule(rule) && rule !== '(others)';
              const refused = allowable || (reason && reason !== 'not_allowed');
              return (
                <Group key={rule} gap="xs" wrap="nowrap">
                  <div style={{ flex: 1, minWidth: 0 }}>
                    <div className="code">{rule}</div>
                    <Text c="dimmed" fz={11.5}>
                      {counted(count, 'time')}
                      {!reason && status && `; status ${status}`}
                      {reason && refused && `; ${REFUSALS[reason]}`}
                    </Text>
                  </div>
                  <Badge color={refused ? 'red' : 'teal'} flex="none">
                    {refused ? 'Refused' : reason ? 'Now allowed' : 'Allowed'}
                  </Badge>
                  {allowable && mayChange && (status === undefined || !UNFIT_FOR_RULE.test(rule)) && (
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
            <RuleList
              rules={own}
              expiring={expiring?.filter(({ source }) => source === 'rig')}
              change={mayChange ? change : undefined}
            />
            {others.map(([source, rules]) => (
              <Text key={source} size="xs" c="dimmed">
                From the {source}: <span className="code">{rules.join(', ')}</span>
              </Text>
            ))}
            {secrets.length > 0 && (
              <Title order={2} mt="sm">
                Secrets
              </Title>
            )}
            {secrets.map(({ name, hosts, rig: boundTo }) => (
              <Text key={name} size="xs">
                <span className="code">{name}</span> of {boundTo ? 'this rig' : 'the workspace'} goes to{' '}
                <span className="code">{hosts.join(', ')}</span>
              </Text>
            ))}
          </Stack>
        );
      }}
    </Loaded>
  );
}
