import { basename } from 'node:path/posix';
import { z } from 'zod';
import { Readable } from 'node:stream';
import { bytesOf } from '../../plugin/guest-side.js';
import { type ActionContext, checked, errnoOf, formatSize, RigyardError } from '../../plugin/index.js';
import { fileHead, sized } from '../shared/file-transfer.js';
import { defineStep } from './step.js';
import { DOWNLOADS } from './wire.js';

export function isHere({ guest, signal }: ActionContext, path: string): Promise<boolean> {
  return guest.call('file.read', { path }, z.unknown(), { signal }).then(
    () => true,
    (error: unknown) => {
      if (errnoOf(error) !== 'ENOENT') throw error;
      return false;
    },
  );
}

/** Gives the file's path in this rig, after copying it from the terminal rig if it is not here. */
async function fetchFile(context: ActionContext, path: string, index: number): Promise<string> {
  const { guest, neighbour, signal, actionId } = context;
  if (await isHere(context, path)) return path;
  if (!neighbour)
    throw new RigyardError(
      'not_found',
      `paths.${index}: this rig has no such file, and its conversation has no terminal rig.`,
    );
  const copy = `/var/tmp/${actionId}/${index}/${basename(path)}`;
  using stream = guest.open('file.write', { path: copy }, signal);
  const output = async (_channel: string, bytes: Buffer): Promise<void> => {
    for await (const piece of context.underLock([bytes])) await stream.send(piece);
  };
  await neighbour.act({ action: 'get_file', path }, { input: Readable.from([]), output }).catch((error: unknown) => {
    if (errnoOf(error) !== 'not_found') throw error;
    throw new RigyardError('not_found', `paths.${index}: neither this rig nor the terminal rig has such a file.`);
  });
  await stream.end();
  checked(sized, await stream.readMessage());
  return copy;
}

function givingFiles(name: 'upload' | 'drop', description: string) {
  return defineStep(name, {
    description,
    async run(input, ask, context) {
      const paths: string[] = [];
      for (const [index, path] of input.paths.entries()) paths.push(await fetchFile(context, path, index));
      const refusal = context.refusal();
      if (refusal) throw refusal;
      const { scripted } = await ask({ ...input, paths });
      const caveat = scripted
        ? ' This engine gives a page no files from a real drop, so a script made the events.'
        : '';
      return { summary: `Done.${caveat}`, fields: {} };
    },
  });
}

const download = defineStep('download', {
  description:
    'Click a target and wait for its download, or take the last or a named one. With path, copy it to the terminal rig.',
  async run(input, ask, { guest, neighbour, signal }) {
    if (input.path !== undefined && !neighbour) {
      throw new RigyardError(
        'not_found',
        'path: this conversation has no terminal rig to copy the file to. Open one first.',
      );
    }
    const { name = '', size = 0 } = (await ask(input)).download ?? {};
    const here = `${DOWNLOADS}/${basename(name)}`;
    if (input.path !== undefined) {
      using stream = guest.open('file.read', { path: here }, signal);
      checked(fileHead, await stream.readMessage());
      const path = /(^|\/)\.{0,2}$/.test(input.path) ? `${input.path}/${basename(name)}` : input.path;
      await neighbour?.act({ action: 'put_file', path }, { input: bytesOf(stream), output: async () => {} });
    }
    return {
      summary: `The file has ${formatSize(size)}.${input.path === undefined ? '' : ' It is copied to the terminal rig.'}`,
      guestTexts: [{ label: 'file', text: here }],
      fields: { name, size, path: here },
      record: { size },
    };
  },
});

export const fileActions = {
  upload: givingFiles(
    'upload',
    'Give files of this rig or the terminal rig to a file input, or to the button that opens one.',
  ),
  drop: givingFiles('drop', 'Drop such files there.'),
  download,
};
