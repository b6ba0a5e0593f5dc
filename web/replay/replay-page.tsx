import { Button, Menu } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { Download, Radio } from 'lucide-react';
import { type ReactNode, useMemo } from 'react';
import { Link, useSearchParams } from 'wouter';
import { type OpenedRig, type Rigyard, RigyardError } from '../../src/client/index.js';
import type { ReplayFormat } from '../../src/protocol/recording.js';
import { type Conversation, replayLink, rigLink } from '../data/links.js';
import { queries } from '../data/query-client.js';
import { eventsQuery } from '../data/rigs.js';
import { useSession } from '../data/session.js';
import { useChange } from '../data/use-change.js';
import { offerCheckpoint } from '../forks/below-line.js';
import { FamilyButton } from '../forks/family-button.js';
import { download } from '../parts/downloads.js';
import { Loaded } from '../parts/states.js';
import { SavedWorkButton } from '../rescues/saved-work.js';
import { Player } from './player.js';
import type { Part, Source } from './reel.js';

type Replayed = { rig: string } | Conversation;

const EXPORTS: Record<ReplayFormat, [words: string, extension: string]> = {
  html: ['One page that plays offline', 'html'],
  asciicast: ['Asciicast', 'cast'],
  jsonl: ['JSON lines', 'jsonl'],
};
/** How often the replay of a live rig grows. */
const LIVE_MS = 10_000;

async function partsOf(yard: Rigyard, of: Replayed): Promise<Part[]> {
  const rigs = 'rig' in of ? [await yard.rig(of.rig).recording.describe()] : (await yard.replays(of)).rigs.toReversed();
  if (rigs.length === 0) throw new RigyardError('not_found', 'This conversation has had no rig.');
  const partOf = async (rig: OpenedRig): Promise<Part> => ({
    rig,
    ...(rig.can_replay ? await yard.rig(rig.id).recording.index() : { stretches: [] }),
    events: await queries.fetchQuery(eventsQuery(yard, rig.id)),
  });
  return Promise.all(rigs.map(partOf));
}

function ExportMenu({ of, title }: { of: Replayed; title: string }): ReactNode {
  const { yard } = useSession();
  const save = useChange(async (format: ReplayFormat) =>
    download(`${title}.${EXPORTS[format][1]}`, await yard.exportReplay(format, of)),
  );
  return (
    <Menu position="bottom-end" shadow="md">
      <Menu.Target>
        <Button variant="default" leftSection={<Download />} loading={save.isPending}>
          Export
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        {Object.entries(EXPORTS).map(([format, [words]]) => (
          <Menu.Item key={format} onClick={() => save.mutate(format as ReplayFormat)}>
            {words}
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}

export function ReplayPage(): ReactNode {
  const { yard, me } = useSession();
  const [query] = useSearchParams();
  const rig = query.get('rig');
  const at = query.get('at');
  const of: Replayed = rig
    ? { rig }
    : { workspace: query.get('workspace') ?? me.workspace, conversation: query.get('conversation') ?? '' };
  const title = 'rig' in of ? of.rig : of.conversation;
  const replay = useQuery({
    queryKey: ['replay', of],
    queryFn: () => partsOf(yard, of),
    refetchInterval: ({ state }) => state.data?.some((part) => part.rig.ended_at === null) && LIVE_MS,
    structuralSharing: false,
    gcTime: 0,
    meta: { onRequest: true },
  });
  const source = useMemo(
    (): Source => ({
      read: (id, time) => yard.rig(id).recording.at(time),
      search: (id, text, signal) => yard.rig(id).recording.search(text, { signal }),
    }),
    [yard],
  );
  const linkTo = (time: string): string => `${location.origin}/console${replayLink(of, time)}`;
  return (
    <Loaded query={replay}>
      {(parts) => {
        const live = parts.find((part) => part.rig.ended_at === null)?.rig;
        const { workspace = '', conversation } = parts[0]?.rig ?? {};
        return (
          <Player
            key={query.toString()}
            title={title}
            parts={parts}
            source={source}
            at={at}
            linkTo={linkTo}
            below={offerCheckpoint}
          >
            <FamilyButton id={(parts.find((part) => part.rig.parent) ?? parts[0])?.rig.id ?? ''} />
            {rig && conversation && (
              <Button
                component={Link}
                href={replayLink({ workspace, conversation }, at ?? undefined)}
                variant="default"
              >
                Whole conversation
              </Button>
            )}
            <SavedWorkButton rigs={parts.map((part) => part.rig.id)} />
            {live && (
              <Button component={Link} href={rigLink(live.id)} variant="default" leftSection={<Radio />}>
                Watch live
              </Button>
            )}
            {parts.some((part) => part.rig.can_replay) && <ExportMenu of={of} title={title} />}
          </Player>
        );
      }}
    </Loaded>
  );
}
