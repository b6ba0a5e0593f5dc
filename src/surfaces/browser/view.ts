import { z } from 'zod';
import { checked, type GuestStream } from '../../plugin/guest.js';
import type { ViewDefinition } from '../../plugin/surface.js';
import { parseInput, RigyardError } from '../../protocol/errors.js';
import { PictureParts } from './picture-parts.js';
import { choices, dialogInfo, tabInfo } from './replies.js';
import { side, viewMessage } from './view-messages.js';
import { type DriverRequest, SOUND, SOUND_CHANNEL } from './wire.js';

const MAX_PICTURE_BYTES = 8 * 1024 ** 2;
/** A picture is a bare JPEG. Sound starts with these four bytes. */
const SOUND_MARK = Buffer.from('PCM ');

const pixels = (name: 'width' | 'height') => z.coerce.number().pipe(side(name)).optional();
const params = z
  .object({
    width: pixels('width'),
    height: pixels('height'),
    sound: z.union([z.boolean(), z.stringbool()]).default(false),
  })
  .refine(({ width, height }) => !width === !height, { path: ['width'], message: 'give width and height together' });

const fromDriver = z.discriminatedUnion('type', [
  z.object({ type: z.literal('picture') }),
  z.object({
    type: z.literal('state'),
    width: z.int(),
    height: z.int(),
    tabs: z.array(tabInfo).max(100),
    dialog: dialogInfo.nullable(),
    choices: choices.nullable(),
  }),
]);

export type ViewState = Extract<z.infer<typeof fromDriver>, { type: 'state' }>;

async function* outputOf(stream: GuestStream): AsyncGenerator<Buffer | object> {
  const picture = new PictureParts(MAX_PICTURE_BYTES);
  for await (const item of stream) {
    if (item.channel === SOUND_CHANNEL) yield Buffer.concat([SOUND_MARK, item.bytes]);
    else if (item.channel !== 'message') picture.add(item.bytes);
    else {
      const message = checked(fromDriver, item.value);
      yield message.type === 'state' ? message : picture.takeWhole();
      if (message.type === 'state') continue;
      // The viewer has taken it. The driver sends no other before, and so drops those that a slow viewer has no time for.
      await stream.sendMessage({ type: 'next' });
    }
  }
}

export const pictureView: ViewDefinition<typeof params> = {
  description:
    `A WebSocket. A binary frame is a JPEG of the page, or "PCM " and 16-bit little-endian stereo at ${SOUND.rate} Hz. ` +
    'It sends {"type": "state", ...} as text when the size, the tabs, a dialog or the choices of an open list change. ' +
    'Send text frames of type pointer_move, pointer_down, pointer_up, wheel, key_down, key_up, text, choose, release, resize and sound.',
  params,
  inputSize(message) {
    const input = parseInput(viewMessage, message);
    if (input.type === 'sound' || input.type === 'release' || (input.type === 'choose' && input.index < 0))
      return undefined;
    if (input.type === 'resize') return 0;
    return input.type === 'text' ? Buffer.byteLength(input.text) : 1;
  },
  async open({ width, height, sound }, { guest, signal, mayMutate }) {
    const stream = guest.open('driver', { name: 'browser', request: { op: 'view' } satisfies DriverRequest }, signal);
    if (width && mayMutate) await stream.sendMessage({ type: 'resize', width, height });
    await stream.sendMessage({ type: 'sound', on: sound });
    await stream.sendMessage({ type: 'next' });
    return {
      output: outputOf(stream),
      async input(message) {
        if (Buffer.isBuffer(message)) throw new RigyardError('invalid', 'This view takes JSON in text frames.');
        await stream.sendMessage(parseInput(viewMessage, message));
      },
    };
  },
};
