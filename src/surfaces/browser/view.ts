import { z } from 'zod';
import { checked, type GuestStream } from '../../plugin/index.js';
import { SOUND_CHANNEL } from '../shared/picture/measures.js';
import { PictureParts } from '../shared/picture/picture-parts.js';
import { pictureViewOf, soundFrame } from '../shared/picture/picture-view.js';
import { choices, dialogInfo, tabInfo } from './replies.js';

const MAX_PICTURE_BYTES = 8 * 1024 ** 2;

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
    if (item.channel === SOUND_CHANNEL) yield soundFrame(item.bytes);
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

export const pictureView = pictureViewOf('browser', outputOf);
