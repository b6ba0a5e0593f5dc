import { Alert, Button, Checkbox, Group, Stack, TextInput } from '@mantine/core';
import { CircleAlert, Play } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import type { OpenRequest, RigInfo } from '../../src/client/index.js';
import { parseRepository } from '../../src/protocol/repository.js';
import { describeSavedWork } from '../../src/protocol/rescues.js';
import { isPhone, whyGone } from '../../src/protocol/rig.js';
import { type Conversation, replayLink } from '../data/links.js';
import { useRig } from '../data/rigs.js';
import { splitRules } from '../../src/protocol/egress.js';
import { useSession } from '../data/session.js';
import { useTokens } from '../data/tokens.js';
import { useChange } from '../data/use-change.js';
import { Confirm } from '../parts/buttons.js';
import { Form } from '../parts/form.js';
import { SurfaceIcon } from '../parts/rig-marks.js';
import { Empty, Waiting } from '../parts/states.js';
import { SavedWorkButton } from '../rescues/saved-work.js';
import { type Tab, titleOf } from './layout.js';
import { PhoneForm } from './phone-form.js';
import { useOffers } from './tab-strip.js';

const HOST_WARNING =
  "It is not enclosed. It has all of the server's files and network, and what is done there is real and stays.";

interface Props {
  /** Without one, no rig can take the last one's place. */
  scope?: Conversation;
  tab: Tab;
  lastId: string | undefined;
}

/** The agent will join this rig, so it starts from the project that the agent's would have. */
function useProject(scope: Conversation, last: RigInfo | undefined): string {
  const { data: tokens } = useTokens();
  const granted = tokens?.findLast(
    (each) => each.workspace === scope.workspace && each.conversation === scope.conversation,
  );
  return last?.worktree ?? last?.repository ?? granted?.worktree ?? '';
}

function StartForm({ scope, tab, last }: { scope: Conversation; tab: Tab; last: RigInfo | undefined }): ReactNode {
  const { yard, me } = useSession();
  const [typed, setTyped] = useState<string>();
  const usual = useProject(scope, last);
  const project = (typed ?? usual).trim();
  const repository = project.startsWith('/') ? undefined : parseRepository(project);
  const [typedHosts, setTypedHosts] = useState<string>();
  const hosts =
    typedHosts ??
    [...new Set([...(last?.allow ?? []), ...(repository ? [new URL(repository.url).host] : [])])].join(', ');
  const [isPrivate, setPrivate] = useState(last?.private ?? false);
  const [lasting, setLasting] = useState(last?.lasting ?? false);
  const isTerminal = tab.surface === 'terminal';
  const start = useChange(
    async () => {
      const { surface, engine, slot, onHost } = tab;
      const request: OpenRequest = { conversation: scope.conversation, surface, engine, slot };
      if (isPrivate) request.private = true;
      if (lasting && !onHost) request.lasting = true;
      if (onHost) request.backend = 'native';
      else
        Object.assign(request, {
          backend: last?.enclosure === 'none' ? undefined : last?.backend,
          allow: splitRules(hosts),
        });
      if (isTerminal && project) request[repository || /^[^/]*:/.test(project) ? 'repository' : 'worktree'] = project;
      else request.local_worktree = last?.local_worktree;
      let rig = await yard.start(request);
      // The owner has just confirmed it, here.
      if (!onHost || me.role !== 'owner' || rig.opened_by.name !== me.name) return;
      while (rig.state === 'booting' && rig.asks.length === 0) rig = await yard.rig(rig.id).changed(rig.version);
      for (const ask of rig.asks) if (ask.topic === 'native') await yard.rig(rig.id).answer(ask.id, 'yes');
    },
    { shownInPlace: true },
  );
  const verb = start.error || last?.failure ? 'Retry' : isTerminal ? 'Open the shell' : 'Start the machine';
  const form = (submit: () => void): ReactNode => (
    <Form style={{ width: '100%', maxWidth: 400 }} onSubmit={submit}>
      <Stack gap="sm" ta="left">
        {isTerminal && (
          <TextInput
            size="xs"
            label="Project, if any"
            placeholder="A folder's full path on the server, or a git address"
            value={typed ?? usual}
            onChange={({ target }) => setTyped(target.value)}
          />
        )}
        {!tab.onHost && (
          <TextInput
            size="xs"
            label="More hosts that it may reach"
            placeholder="npm, example.com"
            value={hosts}
            onChange={({ target }) => setTypedHosts(target.value)}
          />
        )}
        <Checkbox
          size="xs"
          label="Private: only for you, your agents here, and admins"
          checked={isPrivate}
          onChange={({ target }) => setPrivate(target.checked)}
        />
        {!tab.onHost && (
          <Checkbox
            size="xs"
            label="Lasting: it hibernates where it would close"
            checked={lasting}
            onChange={({ target }) => setLasting(target.checked)}
          />
        )}
        {start.error && <Alert color="red">{start.error.message}</Alert>}
        <Button type="submit" size="sm" mx="auto" leftSection={<Play />} loading={start.isPending}>
          {verb}
        </Button>
      </Stack>
    </Form>
  );
  if (!tab.onHost) return form(() => start.mutate());
  return (
    <Confirm
      title="Open a shell on the host?"
      text={HOST_WARNING}
      verb="Open it on the host"
      onConfirm={() => start.mutate()}
    >
      {form}
    </Confirm>
  );
}

/** A tab with no machine. It never starts one by itself. */
export function EmptyPane({ scope, tab, lastId }: Props): ReactNode {
  const { me, mayChange } = useSession();
  const { data: last, isLoading } = useRig(lastId);
  const offer = useOffers().data?.find(
    (each) =>
      each.surface === tab.surface &&
      each.engine === tab.engine &&
      (tab.onHost ? each.backend === 'native' : each.default),
  );
  if (isLoading) return <Waiting />;
  const missing =
    offer?.available === false &&
    `${offer.gap === 'none_running' ? '' : 'It is unavailable. '}${offer.detail} ${offer.fix}`;
  // A physical phone can be named whatever the emulator lacks.
  const canStart = scope && (!missing || (tab.surface === 'android' && offer.gap !== undefined && offer.gap !== 'sdk'));
  const barred = !mayChange
    ? 'A viewer cannot start one.'
    : scope && scope.workspace !== me.workspace && 'Only someone of its workspace can start one.';
  const story = last?.failure?.reason ?? (last?.close_reason && whyGone(last).replace(/^Rig \S+/, 'The last one'));
  const text = [
    story,
    last?.rescue && `It had work that was not carried back: ${describeSavedWork(last.rescue)}.`,
    last?.rescue_failure && `Its latest work could not be saved: ${last.rescue_failure}`,
    missing ||
      barred ||
      (!last && (tab.onHost ? HOST_WARNING : 'It starts when you say so, or when an agent uses its tool.')),
    canStart && isPhone(tab) && "It is not enclosed: its network is the host's own.",
  ];
  return (
    <Empty
      icon={last?.failure ? <CircleAlert /> : <SurfaceIcon surface={tab.surface} />}
      color={last?.failure ? 'red' : undefined}
      title={`${titleOf(tab)} ${last?.failure ? 'has failed' : 'is not running'}`}
      text={text.filter(Boolean).join(' ')}
    >
      <Stack gap="sm" w="100%" align="center">
        {last && <SavedWorkButton rigs={[last.id]} />}
        {last?.failure?.console_tail && (
          <pre className="output" tabIndex={0} style={{ maxHeight: 180, width: '100%', overflow: 'auto' }}>
            {last.failure.console_tail}
          </pre>
        )}
        {canStart &&
          !barred &&
          (isPhone(tab) ? (
            <PhoneForm scope={scope} tab={tab} offer={offer} failed={Boolean(last?.failure)} />
          ) : (
            <StartForm scope={scope} tab={tab} last={last} />
          ))}
        {last && (
          <Group>
            <Button component={Link} href={replayLink({ rig: last.id })} variant="subtle">
              Replay the last one
            </Button>
          </Group>
        )}
      </Stack>
    </Empty>
  );
}
