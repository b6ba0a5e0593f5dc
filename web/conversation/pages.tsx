import { Button, Title } from '@mantine/core';
import { useLocalStorage } from '@mantine/hooks';
import { History, LayoutPanelTop, PanelRight } from 'lucide-react';
import { type ReactNode, useEffect, useEffectEvent, useState } from 'react';
import { Link, Redirect, useLocation, useSearchParams } from 'wouter';
import type { OpenedRig, RigInfo } from '../../src/client/index.js';
import { type Conversation, conversationLink, replayLink } from '../data/links.js';
import { useLiveRigs, useOpenedRigs, useRig } from '../data/rigs.js';
import { useSession } from '../data/session.js';
import { useShownRig } from '../frame/shown-rig.js';
import { IconButton } from '../parts/buttons.js';
import { Empty, Loaded } from '../parts/states.js';
import { useTitle } from '../parts/use-title.js';
import { HOST_SLOT, nameOf } from '../parts/wording.js';
import { EmptyPane } from './empty-pane.js';
import { isCopy, keyOf, tabOf, titleOf, useLayout } from './layout.js';
import { LivePane } from './live-pane.js';
import { SidePanel } from './side-panel.js';
import { TabStrip } from './tab-strip.js';

interface RigsLayoutProps {
  title: string;
  tabs?: ReactNode;
  replay: string | undefined;
  /** The live rig that the side panel is about. */
  rig: RigInfo | undefined;
  children: ReactNode;
}

function RigsLayout({ title, tabs, replay, rig, children }: RigsLayoutProps): ReactNode {
  const [withPanel, setWithPanel] = useLocalStorage({
    key: 'side-panel',
    defaultValue: true,
    getInitialValueInEffect: false,
  });
  const stale = useLiveRigs().isError;
  useTitle(title);
  useShownRig(rig);
  return (
    <div className="full-page" inert={stale} style={stale ? { opacity: 0.45, filter: 'grayscale(1)' } : undefined}>
      <div className="bar">
        <Title fz="md" maw={260} mr="xs" lineClamp={1} style={{ overflowWrap: 'anywhere' }}>
          {title}
        </Title>
        {tabs}
        <div className="spacer" />
        {replay && (
          <Button component={Link} href={replay} variant="default" leftSection={<History />}>
            Replay
          </Button>
        )}
        <IconButton label="Side panel" aria-pressed={withPanel} onClick={() => setWithPanel(!withPanel)}>
          <PanelRight />
        </IconButton>
      </div>
      <div className="split">
        <div className="panes">{children}</div>
        {withPanel && rig && <SidePanel key={rig.id} rig={rig} />}
      </div>
    </div>
  );
}

function Tabs({ scope, live, opened }: { scope: Conversation; live: RigInfo[]; opened: OpenedRig[] }): ReactNode {
  const past = opened
    .filter((rig) => !isCopy(rig))
    .toReversed()
    .map(({ surface, engine, slot }) => ({ surface, engine, slot, onHost: slot === HOST_SLOT }));
  const layout = useLayout(scope, live, [...new Map(past.map((tab) => [keyOf(tab), tab])).values()]);
  const liveIn = (key: string): RigInfo | undefined => live.find((rig) => keyOf(rig) === key);
  const [query] = useSearchParams();
  const [, go] = useLocation();
  const named = live.find(({ id }) => id === query.get('rig'));
  const showNamed = useEffectEvent(() => {
    if (!named) return;
    layout.show(tabOf(named));
    // From here on the layout says which tab it is.
    go(conversationLink(scope), { replace: true });
  });
  useEffect(() => showNamed(), [named?.id]);
  return (
    <RigsLayout
      title={scope.conversation}
      tabs={<TabStrip layout={layout} live={live} />}
      replay={opened.length > 0 ? replayLink(scope) : undefined}
      rig={[layout.current, ...layout.shown].map((tab) => tab && liveIn(keyOf(tab))).find(Boolean)}
    >
      {layout.shown.length === 0 && (
        <Empty
          icon={<LayoutPanelTop />}
          title="No tabs yet"
          text="Add one with +, or let an agent act: its rigs show here as it opens them."
        />
      )}
      {layout.shown.map((tab) => {
        const key = keyOf(tab);
        const isCurrent = tab === layout.current;
        const rig = liveIn(key);
        const choose = (): void => (isCurrent ? undefined : layout.show(tab));
        return (
          <section
            key={key}
            className="pane"
            aria-label={titleOf(tab)}
            data-current={(isCurrent && layout.shown.length > 1) || undefined}
            onFocus={choose}
            onPointerDown={choose}
          >
            {rig ? (
              <LivePane key={rig.id} rig={rig} />
            ) : (
              <EmptyPane scope={scope} tab={tab} lastId={opened.find((each) => keyOf(each) === key)?.id} />
            )}
          </section>
        );
      })}
    </RigsLayout>
  );
}

export function ConversationPage(): ReactNode {
  const { me } = useSession();
  const [query] = useSearchParams();
  const scope = { workspace: query.get('workspace') ?? me.workspace, conversation: query.get('conversation') ?? '' };
  const live = useLiveRigs();
  const opened = useOpenedRigs(scope);
  const isOwn = (rig: RigInfo): boolean => rig.workspace === scope.workspace && rig.conversation === scope.conversation;
  return (
    <Loaded query={live}>
      {(rigs) => (
        <Loaded query={opened}>
          {(all) => <Tabs key={conversationLink(scope)} scope={scope} live={rigs.filter(isOwn)} opened={all} />}
        </Loaded>
      )}
    </Loaded>
  );
}

function LoneRig({ rig }: { rig: RigInfo }): ReactNode {
  const isLive = rig.close_reason === null;
  const [wasLive] = useState(isLive);
  const { id, workspace, conversation } = rig;
  if (!wasLive) return <Redirect replace to={replayLink({ rig: id })} />;
  if (conversation !== null) return <Redirect replace to={conversationLink({ workspace, conversation }, id)} />;
  return (
    <RigsLayout title={`${nameOf(rig)} ${id}`} replay={replayLink({ rig: id })} rig={isLive ? rig : undefined}>
      <section className="pane" aria-label={nameOf(rig)}>
        {isLive ? <LivePane rig={rig} /> : <EmptyPane tab={tabOf(rig)} lastId={id} />}
      </section>
    </RigsLayout>
  );
}

/** Where a `watch_url` leads: to the rig in its conversation, or to its replay once it is gone. */
export function RigPage({ id }: { id: string }): ReactNode {
  return <Loaded query={useRig(id)}>{(rig) => <LoneRig key={rig.id} rig={rig} />}</Loaded>;
}
