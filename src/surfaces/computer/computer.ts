import { z } from 'zod';
import { EMULATED_PACE } from '../shared/picture/measures.js';
import { loadEncoder } from '../shared/picture/stills.js';
import { workActions } from '../shared/project/actions.js';
import { workSaver } from '../shared/project/work-saver.js';
import { terminalsForPeople, terminalView } from '../shared/pty/pty.js';
import { withTerminals } from '../shared/pty/pty-recording.js';
import { exec } from '../shared/shell/exec.js';
import { fileActions } from '../shared/shell/files.js';
import { jobActions } from '../shared/shell/jobs.js';
import { sshActions } from '../shared/shell/ssh-actions.js';
import { defineSurface } from '../../plugin/index.js';
import { consoleActions } from './console-actions.js';
import { desktopActions } from './desktop-actions.js';
import { computerImage, computerSettings } from './image.js';
import { inputActions } from './input-actions.js';
import { recordDesktop } from './record.js';
import { desktopView } from './view.js';
import type { StartRequest } from './wire.js';

export const computer = defineSurface({
  name: 'computer',
  tool: {
    name: 'computer_use',
    description:
      'Use a throwaway Debian desktop, as root. It reaches only allowed hosts: ask for more with rig_ask. A ' +
      'coordinate is [x, y] in your last screenshot. CLICK is coordinate?, and text? for keys to hold, such as shift. ' +
      'SEE stands for the field screenshot?: if true, the reply has one, once the screen has settled. Files that the person ' +
      "drops are in ~/Drops. Return cancels Chromium's file dialog: click Open, or press alt+o.",
    shorthands: { CLICK: ['coordinate', 'text', 'key'], SEE: ['screenshot'] },
  },
  limits: { memory: '2GB' },
  settings: computerSettings,
  image: computerImage,
  reportsLateRefusals: true,
  async setUp({ guest, emulated, report, signal }) {
    report('starting the desktop');
    const request: StartRequest = { op: 'begin', pace: emulated ? EMULATED_PACE : 1 };
    const options = { signal, waitMs: guest.replyTimeoutMs };
    await Promise.all([guest.call('driver', { name: 'computer', request }, z.unknown(), options), loadEncoder()]);
    return [];
  },
  record: withTerminals(recordDesktop),
  work: workSaver,
  actions: {
    ...inputActions,
    ...desktopActions,
    exec,
    ...fileActions,
    ...jobActions,
    ...sshActions,
    ...terminalsForPeople,
    ...consoleActions,
    ...workActions,
  },
  views: { view: desktopView, terminal: terminalView },
});
