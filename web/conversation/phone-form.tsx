import { Alert, Button, Checkbox, Stack, TextInput } from '@mantine/core';
import { Play } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { Offer } from '../../src/client/index.js';
import type { Conversation } from '../data/links.js';
import { useSession } from '../data/session.js';
import { useChange } from '../data/use-change.js';
import { Form } from '../parts/form.js';
import type { Tab } from './layout.js';

interface Props {
  scope: Conversation;
  tab: Tab;
  offer: Offer | undefined;
  failed: boolean;
}

export function PhoneForm({ scope: { conversation }, tab: { surface, slot }, offer, failed }: Props): ReactNode {
  const { yard } = useSession();
  const [device, setDevice] = useState('');
  const [chosen, choose] = useState<boolean>();
  const own_instance = chosen ?? (offer?.gap === 'none_running' || undefined);
  const start = useChange(
    () => yard.start({ conversation, surface, slot, device: device.trim() || undefined, own_instance }),
    { shownInPlace: true },
  );
  const isAndroid = surface === 'android';
  return (
    <Form style={{ width: '100%', maxWidth: 400 }} onSubmit={() => start.mutate()}>
      <Stack gap="sm" ta="left">
        <TextInput
          size="xs"
          label="Device, if not the usual one"
          placeholder={isAndroid ? "A serial, or a virtual device's name" : 'Such as iPhone 16 Pro'}
          value={device}
          onChange={({ target }) => setDevice(target.value)}
        />
        {isAndroid && (
          <Checkbox
            size="xs"
            label="Start an instance of its own, whose state is thrown away"
            checked={own_instance ?? false}
            onChange={({ target }) => choose(target.checked)}
          />
        )}
        {start.error && <Alert color="red">{start.error.message}</Alert>}
        <Button type="submit" size="sm" mx="auto" leftSection={<Play />} loading={start.isPending}>
          {start.error || failed ? 'Retry' : 'Start the machine'}
        </Button>
      </Stack>
    </Form>
  );
}
