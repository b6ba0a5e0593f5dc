import { Anchor, Group, Paper, Stack, Switch, Text } from '@mantine/core';
import type { UseQueryResult } from '@tanstack/react-query';
import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ForwardRequest, PortInfo, RigInfo } from '../../src/client/index.js';
import { parseInput } from '../../src/protocol/errors.js';
import { port as portNumber } from '../../src/protocol/fields.js';
import { whyLocked } from '../data/rights.js';
import { useRead, useSession } from '../data/session.js';
import { useChange } from '../data/use-change.js';
import { AddLine } from '../parts/add-line.js';
import { CopyIcon, IconButton } from '../parts/buttons.js';
import { Hint } from '../parts/hint.js';
import { StateDot } from '../parts/rig-marks.js';
import { Loaded } from '../parts/states.js';

/** A port that stops listening, or has no forward, leaves no event. */
const POLL_MS = 3000;

export function usePorts({ id, network }: RigInfo): UseQueryResult<PortInfo[]> {
  return useRead(['rig', id, 'ports'], (yard) => yard.rig(id).ports(), {
    refetchInterval: POLL_MS,
    enabled: network === 'gate',
  });
}

function Port({ rig, port, mayChange }: { rig: RigInfo; port: PortInfo; mayChange: boolean }): ReactNode {
  const handle = useSession().yard.rig(rig.id);
  const { guest_port: number, url, lan_url, name_urls, listening } = port;
  const forward = (request: ForwardRequest): Promise<unknown> => handle.forward(number, request);
  const change = useChange(forward);
  const remove = useChange(() => handle.removeForward(number));
  return (
    <Paper withBorder p="sm" role="group" aria-label={`Port ${number}`}>
      <Stack gap={6}>
        <Group gap="xs" wrap="nowrap">
          <StateDot state={listening ? 'ready' : 'closed'} />
          <Text fw={600} size="sm">
            {number}
          </Text>
          <Text c="dimmed" size="xs" flex={1} truncate>
            {listening ? port.process : rig.state === 'hibernated' ? 'A connection wakes the rig' : 'Nothing listens'}
          </Text>
          {mayChange && url && (
            <IconButton label={`Stop forwarding port ${number}`} onClick={() => remove.mutate()}>
              <X />
            </IconButton>
          )}
        </Group>
        {[url, name_urls[0], lan_url].map(
          (address) =>
            address && (
              <Group key={address} justify="space-between" wrap="nowrap">
                <Anchor href={address} target="_blank" rel="noreferrer" size="sm" truncate>
                  {address}
                </Anchor>
                <CopyIcon text={address} what={address} />
              </Group>
            ),
        )}
        {mayChange && !url && (
          <Anchor component="button" size="sm" ta="left" onClick={() => change.mutate({})}>
            Forward it
          </Anchor>
        )}
        {mayChange && (
          <>
            <Switch
              size="xs"
              label="Share with anyone on the LAN"
              checked={lan_url !== null}
              onChange={({ target }) => change.mutate({ shared: target.checked })}
            />
            <AddLine
              label={`Name of port ${number}`}
              placeholder="myapp.localhost"
              verb="Name"
              initial={port.name ?? ''}
              optional
              submit={(name) => forward({ name: name || null })}
            />
          </>
        )}
      </Stack>
    </Paper>
  );
}

export function PortsPanel({ rig }: { rig: RigInfo }): ReactNode {
  const session = useSession();
  const mayChange = !whyLocked(session, rig);
  const add = async (text: string): Promise<unknown> => session.yard.rig(rig.id).forward(parseInput(portNumber, text));
  return (
    <Loaded query={usePorts(rig)}>
      {(ports) => (
        <Stack className="scrolls" p="sm" gap="sm">
          {ports.length === 0 && (
            <Hint>
              {rig.state === 'hibernated'
                ? 'The rig is hibernated. Its servers show here again when it wakes.'
                : 'Nothing listens yet. A server that starts in this rig shows here, with its address on the host.'}
            </Hint>
          )}
          {ports.map((port) => (
            <Port key={port.guest_port} rig={rig} port={port} mayChange={mayChange} />
          ))}
          {mayChange && (
            <AddLine label="A port to forward" placeholder="A port, such as 3000" verb="Add" submit={add} />
          )}
        </Stack>
      )}
    </Loaded>
  );
}
