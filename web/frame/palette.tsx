import { Combobox, Loader, Modal, Text, TextInput, useCombobox } from '@mantine/core';
import { useDisclosure, useWindowEvent } from '@mantine/hooks';
import { SquareSlash } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import { useLocation } from 'wouter';
import { filterChoices } from '../../src/protocol/asks.js';
import { ranksAtLeast } from '../../src/protocol/principal.js';
import { type DeclaredAction, usePluginActions, usePlugins } from '../data/plugins.js';
import { queries } from '../data/query-client.js';
import { useSession } from '../data/session.js';
import { useChange } from '../data/use-change.js';
import { IconButton } from '../parts/buttons.js';
import { toast, toastError } from '../parts/toasts.js';
import { ActionDialog } from '../plugins/action-form.js';
import { IS_MAC, letterOf } from '../screens/chords.js';
import { useConversations } from './conversations.js';
import type { ShownRig } from './shown-rig.js';

const SHOWN = 50;

interface Entry {
  label: string;
  about: string;
  /** Gets what was typed after a slash command's name. */
  run(text: string): unknown;
}

function useEntries(rig: ShownRig | undefined, choose: (action: DeclaredAction) => void): Entry[] {
  const { yard, me } = useSession();
  const [, go] = useLocation();
  const slash = (usePlugins().data?.plugins ?? []).flatMap((plugin) => plugin.slash_commands);
  const reload = async (): Promise<void> => {
    toast(`Reloaded, with ${(await yard.reload()).join(', ')}.`);
    await queries.invalidateQueries({ queryKey: ['plugins'] });
  };
  return [
    ...usePluginActions(rig?.surface).map((action) => ({
      label: action.name,
      about: action.description,
      run: () => choose(action),
    })),
    ...slash
      .filter(({ role }) => ranksAtLeast(me.role, role))
      .map(({ name, description }) => ({
        label: `/${name}`,
        about: description,
        // It may wait on an ask, which the palette would cover.
        run: (text: string) => void yard.slash(name, { text, rig: rig?.id }).then(toast, toastError),
      })),
    ...(me.role === 'owner'
      ? [{ label: '/reload', about: 'Load the settings and plugins again. Rigs run on', run: reload }]
      : []),
    ...useConversations().map(({ title, href }) => ({
      label: title,
      about: 'Go to this conversation',
      run: () => go(href),
    })),
  ];
}

function Search({ entries, close }: { entries: Entry[]; close: () => void }): ReactNode {
  const store = useCombobox({ defaultOpened: true });
  const [typed, setTyped] = useState('');
  const [, name = typed, text = ''] = /^\s*(\/\S*)\s*(.*)$/s.exec(typed) ?? [];
  const isExact = ({ label }: Entry): number => Number(label === name.toLowerCase());
  const found = entries
    .filter(({ label }) => filterChoices([label], name).length > 0)
    .toSorted((a, b) => isExact(b) - isExact(a))
    .slice(0, SHOWN);
  const run = useChange(async (entry: Entry) => Promise.resolve(entry.run(text)).then(close), { shownInPlace: true });
  const submit = (index: string): void => {
    const entry = found[Number(index)];
    if (entry && !run.isPending) run.mutate(entry);
  };
  const { selectFirstOption } = store;
  useEffect(() => void selectFirstOption(), [selectFirstOption, name, found.length]);
  return (
    <Combobox store={store} onOptionSubmit={submit}>
      <Combobox.EventsTarget withExpandedAttribute>
        <TextInput
          data-autofocus
          role="combobox"
          aria-label="Command"
          placeholder="A /command, an action or a conversation"
          rightSection={run.isPending && <Loader size="xs" />}
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
          onKeyDown={({ key }) => key === 'Escape' && close()}
        />
      </Combobox.EventsTarget>
      {run.error && (
        <Text
          role="alert"
          c="var(--mantine-color-error)"
          size="sm"
          mt="xs"
          style={{ whiteSpace: 'pre-wrap', overflowWrap: 'anywhere' }}
        >
          {run.error.message}
        </Text>
      )}
      <Combobox.Options mt="xs" mah={320} aria-label="Commands" style={{ overflow: 'auto' }}>
        {found.map(({ label, about }, index) => (
          <Combobox.Option key={`${index} ${label}`} value={`${index}`}>
            <b>{label}</b> · {about}
          </Combobox.Option>
        ))}
      </Combobox.Options>
      {found.length === 0 && (
        <Text c="dimmed" size="sm" ta="center">
          Nothing matches.
        </Text>
      )}
    </Combobox>
  );
}

export function Palette({ rig }: { rig: ShownRig | undefined }): ReactNode {
  const [opened, { open, close }] = useDisclosure();
  const [action, choose] = useState<DeclaredAction>();
  const entries = useEntries(rig, choose);
  useWindowEvent('keydown', (event) => {
    // In a screen, the key is the guest's.
    const isOurs = !(event.target instanceof Element && event.target.closest('.screen'));
    if (!isOurs || letterOf(event) !== 'k' || !(IS_MAC ? event.metaKey : event.ctrlKey)) return;
    event.preventDefault();
    open();
  });
  return (
    <>
      <IconButton label={`Commands (${IS_MAC ? '⌘K' : 'Ctrl+K'})`} onClick={open}>
        <SquareSlash />
      </IconButton>
      <Modal opened={opened} onClose={close} title="Commands" size="lg">
        <Search entries={entries} close={close} />
      </Modal>
      {rig && <ActionDialog rig={rig.id} action={action} close={() => choose(undefined)} />}
    </>
  );
}
