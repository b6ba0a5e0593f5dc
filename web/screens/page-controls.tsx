import { Button, Group, NativeSelect, Text, TextInput } from '@mantine/core';
import { ArrowLeft, ArrowRight, Plus, RotateCw, X } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { PictureEvent, Rig } from '../../src/client/index.js';
import { useChange } from '../data/use-change.js';
import { IconButton } from '../parts/buttons.js';
import { Form } from '../parts/form.js';
import { Hint } from '../parts/hint.js';
import { OverScreen } from './overlays.js';

export type PageState = Extract<PictureEvent, { tabs: unknown }>;

const MAX_TITLE_CHARS = 40;

/** What a browser has around its page. Each button is an action, like an agent's. */
export function PageBar({ rig, tabs, disabled }: { rig: Rig; tabs: PageState['tabs']; disabled: boolean }): ReactNode {
  const [typed, setTyped] = useState<string>();
  const { mutate } = useChange((request: Parameters<Rig['act']>[0] & { url?: string; tab?: number }) =>
    rig.act(request),
  );
  const active = tabs.find((tab) => tab.active);
  const button = (
    label: string,
    action: 'back' | 'forward' | 'reload' | 'tab_new' | 'tab_close',
    icon: ReactNode,
  ): ReactNode => (
    <IconButton label={label} disabled={disabled} onClick={() => mutate({ action })}>
      {icon}
    </IconButton>
  );
  return (
    <>
      <Group gap={0} wrap="nowrap">
        {button('Back', 'back', <ArrowLeft />)}
        {button('Forward', 'forward', <ArrowRight />)}
        {button('Reload', 'reload', <RotateCw />)}
      </Group>
      <Form
        style={{ flex: '1 1 120px' }}
        onSubmit={() => {
          if (typed?.trim())
            mutate({ action: 'navigate', url: typed.trim() }, { onSuccess: () => setTyped(undefined) });
        }}
      >
        <TextInput
          size="xs"
          variant="filled"
          aria-label="Address"
          placeholder="An address, such as localhost:3000"
          readOnly={disabled}
          value={typed ?? (active?.url === 'about:blank' ? '' : (active?.url ?? ''))}
          onChange={({ target }) => setTyped(target.value)}
          onFocus={({ target }) => target.select()}
          onBlur={() => setTyped(undefined)}
        />
      </Form>
      {tabs.length > 1 && (
        <>
          <NativeSelect
            size="xs"
            maw={160}
            aria-label="The browser's tab"
            disabled={disabled}
            value={String(active?.tab)}
            data={tabs.map(({ tab, title, url }) => ({
              value: String(tab),
              label: `${tab}: ${(title || url).slice(0, MAX_TITLE_CHARS)}`,
            }))}
            onChange={({ target }) => mutate({ action: 'tab_select', tab: Number(target.value) })}
          />
          {button("Close the browser's tab", 'tab_close', <X />)}
        </>
      )}
      {button('New tab in the browser', 'tab_new', <Plus />)}
    </>
  );
}

interface PageDialogProps {
  rig: Rig;
  dialog: NonNullable<PageState['dialog']>;
  disabled: boolean;
}

/** A page's dialog is not in its picture. */
export function PageDialog({ rig, dialog, disabled }: PageDialogProps): ReactNode {
  const [text, setText] = useState<string>();
  const { mutate } = useChange((accept: boolean) => rig.act({ action: 'dialog', accept, text }));
  return (
    <OverScreen label="The page's dialog">
      <Hint small>The page in the rig says</Hint>
      <Text size="sm" miw={220} style={{ whiteSpace: 'pre-wrap' }}>
        {dialog.message || (dialog.type === 'beforeunload' ? 'Leave this page?' : '')}
      </Text>
      {dialog.type === 'prompt' && (
        <TextInput
          size="xs"
          aria-label="Your answer to the page"
          disabled={disabled}
          onChange={({ target }) => setText(target.value)}
        />
      )}
      <Group justify="end" gap="xs">
        {dialog.type !== 'alert' && (
          <Button variant="default" disabled={disabled} onClick={() => mutate(false)}>
            Cancel
          </Button>
        )}
        <Button disabled={disabled} onClick={() => mutate(true)}>
          OK
        </Button>
      </Group>
    </OverScreen>
  );
}

/** Nor is the list of a `<select>`. */
export function PageChoices({
  options,
  choose,
}: NonNullable<PageState['choices']> & { choose: (index: number) => void }): ReactNode {
  return (
    <OverScreen label="The page's list">
      <select
        autoFocus
        aria-label="Choices"
        size={Math.max(2, Math.min(12, options.length))}
        style={{ minWidth: 220, maxWidth: '100%' }}
        defaultValue={options.findIndex(({ selected }) => selected)}
        onClick={({ target, currentTarget }) =>
          target instanceof HTMLOptionElement && choose(currentTarget.selectedIndex)
        }
        onKeyDown={(event) => {
          if (event.key !== 'Enter' && event.key !== 'Escape') return;
          event.preventDefault();
          choose(event.key === 'Enter' ? event.currentTarget.selectedIndex : -1);
        }}
      >
        {options.map(({ label, disabled }, index) => (
          <option key={index} value={index} disabled={disabled}>
            {label}
          </option>
        ))}
      </select>
      <Button variant="default" onClick={() => choose(-1)}>
        Cancel
      </Button>
    </OverScreen>
  );
}
