import {
  Button,
  Divider,
  Input,
  type MantineColorScheme,
  Popover,
  SegmentedControl,
  Stack,
  Text,
  useMantineColorScheme,
} from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { ArrowLeftRight, ChevronDown, LogOut } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ClipboardRequest } from '../../src/protocol/clipboard.js';
import { useHasWorkspaces, useProviderRedirect } from '../data/provider.js';
import { useSession } from '../data/session.js';
import { useChange } from '../data/use-change.js';
import { Hint } from '../parts/hint.js';
import { capitalised, timeOfDay } from '../parts/wording.js';

interface ChoiceProps<Value extends string> {
  label: string;
  note?: string;
  value: Value | undefined;
  values: Partial<Record<Value, string>>;
  onChange: (value: Value) => void;
}

function Choice<Value extends string>({ label, note, value, values, onChange }: ChoiceProps<Value>): ReactNode {
  const data = Object.entries(values).map(([each, name]) => ({ value: each, label: String(name) }));
  return (
    <Input.Wrapper label={label} description={note} labelElement="div" size="xs">
      <SegmentedControl
        fullWidth
        size="xs"
        mt={4}
        aria-label={label}
        data={data}
        value={value ?? ''}
        onChange={(each) => onChange(each as Value)}
      />
    </Input.Wrapper>
  );
}

function Preferences(): ReactNode {
  const { yard } = useSession();
  const { colorScheme, setColorScheme } = useMantineColorScheme();
  const { data } = useQuery({ queryKey: ['clipboard'], queryFn: () => yard.clipboard() });
  const { mutate } = useChange((wanted: ClipboardRequest) => yard.setClipboard(wanted));
  return (
    <>
      <Choice
        label="Paste into rigs"
        value={data?.paste}
        values={{ always: 'Allow', never: 'Never' }}
        onChange={(paste) => mutate({ paste })}
      />
      <Choice<NonNullable<ClipboardRequest['copy']>>
        label="Copy out of rigs"
        note={data?.copy_until ? `Allowed until ${timeOfDay(data.copy_until)}` : undefined}
        value={data?.copy_until ? '10m' : data?.copy}
        values={{ ask: 'Ask', '10m': '10 min', always: 'Always', never: 'Never' }}
        onChange={(copy) => mutate({ copy })}
      />
      <Choice<MantineColorScheme>
        label="Appearance"
        value={colorScheme}
        values={{ auto: 'System', light: 'Light', dark: 'Dark' }}
        onChange={setColorScheme}
      />
    </>
  );
}

/** It goes by way of the provider, which says what the person's groups are now. */
function SwitchWorkspace(): ReactNode {
  const [hasWorkspaces] = useHasWorkspaces();
  const redirect = useProviderRedirect('home');
  if (!hasWorkspaces) return null;
  return (
    <Button
      variant="default"
      leftSection={<ArrowLeftRight />}
      loading={redirect.isPending}
      onClick={() => redirect.mutate()}
    >
      Switch workspace
    </Button>
  );
}

export function AccountMenu(): ReactNode {
  const { me, signOut } = useSession();
  return (
    <Popover position="bottom-end" width={280} shadow="md" trapFocus returnFocus>
      <Popover.Target>
        <Button
          variant="subtle"
          color="gray"
          maw={{ base: 160, sm: 280 }}
          rightSection={<ChevronDown />}
          aria-label={`${me.name}: preferences`}
        >
          <Text span inherit truncate lh="normal">
            {me.name}
          </Text>
        </Button>
      </Popover.Target>
      <Popover.Dropdown>
        <Stack gap="sm">
          <Hint small>
            {capitalised(me.role)} in the workspace {me.workspace}
          </Hint>
          <Preferences />
          <Divider />
          {me.identity && <SwitchWorkspace />}
          <Button variant="default" leftSection={<LogOut />} onClick={signOut}>
            Sign out
          </Button>
        </Stack>
      </Popover.Dropdown>
    </Popover>
  );
}
