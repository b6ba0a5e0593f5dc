import type { Surface } from '../../../plugin/index.js';
import { recordPhone } from './record.js';
import { phoneView } from './view.js';

/** What both kinds of phone declare alike. */
export const PHONE_SURFACE = {
  limits: { memory: '2GB' },
  neighbour: 'terminal',
  record: recordPhone,
  views: { view: phoneView },
} satisfies Partial<Surface>;

export function phoneTool(name: string, lead: string): Surface['tool'] {
  const description =
    `${lead} It is not enclosed: its network is the host's own, and no egress rule applies. A ref or #id is from ui_dump, and a ` +
    'coordinate is [x, y] in your last screenshot. SEE stands for the field screenshot?: if true, the reply has one.';
  return { name, description, shorthands: { SEE: ['screenshot'] } };
}
