import { Button, CloseButton, Group, Paper, Stack, Text } from '@mantine/core';
import { File as FileIcon } from 'lucide-react';
import { type DragEvent, type ReactNode, useEffect, useState } from 'react';
import type { Rig } from '../../src/client/index.js';
import { blobOf, bytesIn, download } from '../parts/downloads.js';
import { Hint } from '../parts/hint.js';
import { toast } from '../parts/toasts.js';
import { deliver, fileNameOf, named } from './picture-clipboard.js';

/** Only browsers that are built on Chromium let a page's file be dragged to a folder, and only they have this. */
const CAN_DRAG_FILES = 'chrome' in window || /Chrome\//.test(navigator.userAgent);

async function save(rig: Rig, files: readonly File[], pasted: boolean): Promise<string[]> {
  const paths: string[] = [];
  for (const file of files)
    paths.push((await rig.stream({ action: 'save_drop', name: file.name, pasted }, { input: bytesIn(file) })).path);
  return paths;
}

/** A file that had to take another name is called by that. */
const savedAs = (paths: string[]): string => named(paths.map((path) => ({ name: fileNameOf(path) })));

export async function dropOnDesktop(rig: Rig, files: readonly File[]): Promise<void> {
  const paths = await save(rig, files, false);
  await rig.stream({ action: 'offer_files', paths });
  toast(
    `Saved ${savedAs(paths)} in ~/Drops. ${paths.length === 1 ? 'Its path is' : 'Their paths are'} on the desktop's clipboard.`,
  );
}

export async function pasteOnDesktop(rig: Rig, text: string, files: readonly File[]): Promise<void> {
  if (files.length === 0) {
    await rig.stream({ action: 'paste', text });
    return;
  }
  const paths = await save(rig, files, true);
  await rig.stream({ action: 'paste', paths });
  toast(`Pasted ${savedAs(paths)}, from ~/Drops.`);
}

export interface Carried {
  name: string;
  blob: Blob;
}

/** Gives the files that the person can now drag on. All else goes where a copy would. */
export async function takeDragged(rig: Rig): Promise<Carried[]> {
  const taken = await rig.stream({ action: 'take_dragged' });
  const files: Carried[] = [];
  if (!CAN_DRAG_FILES || taken.paths.length === 0) await deliver(rig, taken);
  else
    for (const path of taken.paths)
      files.push({ name: fileNameOf(path), blob: await blobOf(await rig.download(path)) });
  return files;
}

function CarriedFile({ name, blob, done }: Carried & { done: () => void }): ReactNode {
  const [address, setAddress] = useState('');
  useEffect(() => {
    const made = URL.createObjectURL(blob);
    setAddress(made);
    return () => URL.revokeObjectURL(made);
  }, [blob]);
  const start = ({ dataTransfer }: DragEvent): void => {
    dataTransfer.effectAllowed = 'copy';
    // A colon would end the name.
    dataTransfer.setData('DownloadURL', `${blob.type}:${name.replaceAll(':', '_')}:${address}`);
  };
  return (
    <Group gap="xs" wrap="nowrap">
      <div className="carried-file" draggable onDragStart={start}>
        <FileIcon />
        <Text size="sm" truncate>
          {name}
        </Text>
      </div>
      <Button
        variant="default"
        flex="none"
        aria-label={`Download ${name}`}
        onClick={() => void download(name, bytesIn(blob)).then(done)}
      >
        Download
      </Button>
    </Group>
  );
}

/** A browser cannot take over a drag that is under way, so what left the picture waits here for a second one. */
export function CarriedFiles({ files, set }: { files: Carried[]; set: (files: Carried[]) => void }): ReactNode {
  if (files.length === 0) return null;
  return (
    <Paper className="carried-files" p="xs" shadow="md" withBorder role="group" aria-label="Files from the desktop">
      <Stack gap="xs">
        <Group justify="space-between" wrap="nowrap">
          <Hint small>Drag on to a folder of yours</Hint>
          <CloseButton size="sm" aria-label="Put these files away" onClick={() => set([])} />
        </Group>
        {files.map((file, index) => (
          <CarriedFile key={index} {...file} done={() => set(files.filter((each) => each !== file))} />
        ))}
      </Stack>
    </Paper>
  );
}
