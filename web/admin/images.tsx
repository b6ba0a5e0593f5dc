import { Alert, Badge, Button, Code, FileButton, Group, Loader, NativeSelect, Text, TextInput } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { Upload } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { CustomImage, ImageList, Images as ImagesApi, ImageTask } from '../../src/client/index.js';
import { describeImage } from '../../src/protocol/images.js';
import { useSession } from '../data/session.js';
import { useChange } from '../data/use-change.js';
import { type Columns, Grid, Section } from '../parts/page.js';
import { Loaded } from '../parts/states.js';
import { toast } from '../parts/toasts.js';
import { capitalised, dayAndTime } from '../parts/wording.js';
import { BuiltImages } from './built-images.js';
import { FormButton, RemoveButton } from './forms.js';
import { roughSize } from './memory-chart.js';
import { Registries } from './registries.js';

const POLL_MS = 1000;

/** Resolves once the server has taken a task on. The list shows how it goes on. */
function begin(start: (following: { signal: AbortSignal; onStage(): void }) => Promise<unknown>): Promise<unknown> {
  const leaving = new AbortController();
  return start({ signal: leaving.signal, onStage: () => leaving.abort() }).catch((error: unknown) => {
    if (!leaving.signal.aborted) throw error;
  });
}

function Task({ name, state, stage, error }: ImageTask): ReactNode {
  const [dismissed, setDismissed] = useState(false);
  if (state === 'done' || dismissed) return null;
  if (error) {
    return (
      <Alert
        color="red"
        title={`${name} could not be used`}
        styles={{ body: { minWidth: 0, overflowWrap: 'anywhere' } }}
        withCloseButton
        closeButtonLabel="Dismiss"
        onClose={() => setDismissed(true)}
      >
        {error.detail}
        {error.guest_text && (
          <Code block mt="xs" mah={160} tabIndex={0}>
            {error.guest_text}
          </Code>
        )}
      </Alert>
    );
  }
  return (
    <Group gap="xs" wrap="nowrap" role="status">
      <Loader size="xs" />
      <Text size="sm" miw={0}>
        <span className="code">{name}</span>: {stage}
      </Text>
    </Group>
  );
}

function Uses({ api, image, kinds }: { api: ImagesApi; image: CustomImage; kinds: string[] }): ReactNode {
  const toggle = useChange((kind: string) =>
    image.used_for.includes(kind)
      ? api.unset(kind)
      : begin((more) => api.pull(describeImage(image), { for: kind, ...more })),
  );
  if (image.source === 'disk') return <Badge>Every desktop</Badge>;
  return (
    <Group gap={4} wrap="nowrap">
      {kinds.map((kind) => (
        <Button
          key={kind}
          size="compact-xs"
          variant={image.used_for.includes(kind) ? 'filled' : 'default'}
          aria-pressed={image.used_for.includes(kind)}
          onClick={() => toggle.mutate(kind)}
        >
          {capitalised(kind)}
        </Button>
      ))}
    </Group>
  );
}

function ImportButton({ api }: { api: ImagesApi }): ReactNode {
  const sending = useChange(async (file: File) => {
    toast(`Sending ${file.name}. Keep this page open until it has arrived.`);
    await begin((following) => api.importDesktop(file, following));
  });
  return (
    <FileButton
      key={sending.submittedAt}
      onChange={(file) => file && sending.mutate(file)}
      inputProps={{ 'aria-label': 'A qcow2 disk' }}
    >
      {(props) => (
        <Button {...props} variant="default" leftSection={<Upload />} loading={sending.isPending}>
          Import a desktop
        </Button>
      )}
    </FileButton>
  );
}

function CustomImages({ api, list: { images, kinds, tasks } }: { api: ImagesApi; list: ImageList }): ReactNode {
  const isOwner = useSession().me.role === 'owner';
  const columns: Columns<CustomImage> = {
    Image: ({ name, digest }) => (
      <div className="code" style={{ overflowWrap: 'anywhere' }}>
        {name}
        <Text c="dimmed" size="xs" title={digest}>
          {digest.slice(0, 19)}
        </Text>
      </div>
    ),
    System: ({ system }) => system,
    Size: ({ bytes }) => roughSize(bytes),
    Added: ({ added_at }) => dayAndTime(added_at),
    'Set for': (image) => <Uses api={api} image={image} kinds={kinds} />,
    Actions: ({ name, source, used_for }) =>
      (source === 'registry' || isOwner) && (
        <RemoveButton
          verb="Remove"
          what={name}
          text={`Running rigs keep it.${used_for.length > 0 ? " New ones get Rigyard's own image." : ''}`}
          remove={() => api.remove(name)}
        />
      ),
  };
  const buttons = (
    <>
      {isOwner && <ImportButton api={api} />}
      <FormButton
        title="Pull an image"
        verb="Pull"
        submit={(field) => begin((more) => api.pull(field('image') ?? '', { for: field('for'), ...more }))}
      >
        <TextInput name="image" label="Image" placeholder="registry.example.com/team/app:1.2" required data-autofocus />
        <NativeSelect
          name="for"
          label="Set it for"
          data={[
            { value: '', label: 'Only rigs that name it' },
            ...kinds.map((kind) => ({ value: kind, label: `New ${kind} rigs` })),
          ]}
        />
      </FormButton>
    </>
  );
  return (
    <Section
      title="Your images"
      text="New rigs get the image that is set for their kind. Running ones keep theirs."
      aside={buttons}
    >
      {tasks
        .filter(
          (task, index) => task.state === 'running' || tasks.findLastIndex(({ name }) => name === task.name) === index,
        )
        .map((task) => (
          <Task key={task.id} {...task} />
        ))}
      <Grid
        label="Table of your images"
        rows={images}
        keyOf={({ name }) => name}
        columns={columns}
        whenEmpty="There are none, so every rig gets one of Rigyard's own."
      />
    </Section>
  );
}

export function Images({ workspace }: { workspace: string }): ReactNode {
  const api = useSession().yard.images({ workspace });
  const query = useQuery({
    queryKey: ['admin', 'images', workspace],
    queryFn: () => api.list(),
    refetchInterval: POLL_MS,
  });
  return (
    <Loaded query={query}>
      {(list) => (
        <>
          <CustomImages api={api} list={list} />
          <Registries api={api} logins={list.logins} />
          <BuiltImages api={api} built={list.built} />
        </>
      )}
    </Loaded>
  );
}
