import { z } from 'zod';
import { transferActions } from '../shared/file-transfer.js';
import { EMULATED_PACE } from '../shared/picture/measures.js';
import { defineSurface } from '../../plugin/index.js';
import { batchOf } from './batch.js';
import { consoleActions } from './console-actions.js';
import { fileActions } from './file-actions.js';
import { browserImage, browserSettings } from './image.js';
import { inputActions, navigationActions, readingActions } from './page-actions.js';
import { recordPictures } from './record.js';
import { pictureView } from './view.js';
import { ENGINES, type StartRequest } from './wire.js';

const steps = { ...navigationActions, ...readingActions, ...inputActions, ...fileActions };
export const pageActions = { ...steps, batch: batchOf(steps) };

export const browser = defineSurface({
  name: 'browser',
  tool: {
    name: 'browser_use',
    description:
      "Drive a throwaway browser. It reaches your terminal rig's ports as localhost, and otherwise only allowed " +
      'hosts: ask for more with rig_ask. A reply holds only what changed in the outline of the page, whose refs name ' +
      'its controls. TARGET is one of ref, selector, coordinate.',
    shorthands: { TARGET: ['ref', 'selector', 'coordinate'] },
  },
  limits: { memory: '2GB' },
  engines: ENGINES,
  settings: browserSettings,
  image: browserImage,
  neighbour: 'terminal',
  reportsLateRefusals: true,
  async setUp({ guest, engine, emulated, report, signal }) {
    report('starting the browser');
    const request: StartRequest = {
      op: 'begin',
      engine: z.enum(ENGINES).parse(engine),
      pace: emulated ? EMULATED_PACE : 1,
    };
    await guest.call('driver', { name: 'browser', request }, z.unknown(), { signal, waitMs: guest.replyTimeoutMs });
    return [];
  },
  record: recordPictures,
  actions: { ...pageActions, ...consoleActions, ...transferActions },
  views: { view: pictureView },
});
