import { z } from 'zod';
import {
  type Guest,
  type GuestStream,
  parseInput,
  RigyardError,
  type View,
  type ViewDefinition,
} from '../../../plugin/index.js';
import { SOUND } from './measures.js';
import { side, type ViewMessage, viewMessage } from './view-messages.js';

/** A picture is a bare JPEG. Sound starts with these four bytes. */
const SOUND_MARK = Buffer.from('PCM ');

export const soundFrame = (pcm: Buffer): Buffer => Buffer.concat([SOUND_MARK, pcm]);

const pixels = (name: 'width' | 'height') => z.coerce.number().pipe(side(name)).optional();
const params = z
  .object({
    width: pixels('width'),
    height: pixels('height'),
    sound: z.union([z.boolean(), z.stringbool()]).default(false),
  })
  .refine(({ width, height }) => !width === !height, { path: ['width'], message: 'give width and height together' });

type PictureView = ViewDefinition<typeof params>;

export function viewMessageOf(message: Buffer | object): ViewMessage {
  if (Buffer.isBuffer(message)) throw new RigyardError('invalid', 'This view takes JSON in text frames.');
  return parseInput(viewMessage, message);
}

/** A screen's live view. */
export function pictureView(open: PictureView['open']): PictureView {
  return {
    description:
      `A WebSocket. A binary frame is a JPEG of the screen, or "PCM " and 16-bit little-endian stereo at ${SOUND.rate} Hz. ` +
      'It sends {"type": "state", ...} as text when the size changes, or a browser\'s tabs, dialog or choices, or a desktop\'s focus. ' +
      'Send text frames of type pointer_move, pointer_down, pointer_up, wheel, key_down, key_up, text, choose, release, resize and sound.',
    params,
    inputSize(message) {
      const input = parseInput(viewMessage, message);
      if (input.type === 'sound' || input.type === 'release' || (input.type === 'choose' && input.index < 0))
        return undefined;
      if (input.type === 'resize') return 0;
      return input.type === 'text' ? Buffer.byteLength(input.text) : 1;
    },
    open,
  };
}

/** Input goes to the guest's driver of that name, and `outputOf` makes frames of what it answers. */
export function pictureViewOf(
  driver: string,
  outputOf: (stream: GuestStream, guest: Guest) => View['output'],
): PictureView {
  return pictureView(async ({ width, height, sound }, { guest, signal, mayMutate }) => {
    const stream = guest.open('driver', { name: driver, request: { op: 'view' } }, signal);
    if (width && mayMutate) await stream.sendMessage({ type: 'resize', width, height });
    await stream.sendMessage({ type: 'sound', on: sound });
    await stream.sendMessage({ type: 'next' });
    return { output: outputOf(stream, guest), input: async (message) => stream.sendMessage(viewMessageOf(message)) };
  });
}
