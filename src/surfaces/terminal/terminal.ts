import { setUp, worktreeActions } from '../shared/project/actions.js';
import { remotesOf } from '../shared/project/host-side.js';
import { workSaver } from '../shared/project/work-saver.js';
import { exec } from '../shared/shell/exec.js';
import { fileActions } from '../shared/shell/files.js';
import { jobActions } from '../shared/shell/jobs.js';
import { sshActions } from '../shared/shell/ssh-actions.js';
import { defineSurface } from '../../plugin/index.js';
import { terminalImage, terminalSettings, WORKDIR } from './image.js';
import { ptyActions, terminalView } from '../shared/pty/pty.js';
import { ptyClipboardActions } from './pty-clipboard.js';
import { recordTerminals } from '../shared/pty/pty-recording.js';

export const terminal = defineSurface({
  name: 'terminal',
  tool: {
    name: 'terminal_use',
    description:
      `Work in a throwaway Debian machine, as root, in ${WORKDIR}. It has bash, git, a C and C++ compiler, Python and ` +
      'Node. If a project was given, a copy of it is there: nothing done here changes the host. It reaches only ' +
      'allowed hosts: ask for more with rig_ask. The person sees its listening ports on their localhost. The first ' +
      'action starts it, and its files last until it closes.',
  },
  limits: { idle: '45m', lifetime: '8h' },
  settings: terminalSettings,
  image: terminalImage,
  repositoriesOf: remotesOf,
  setUp,
  work: workSaver,
  record: recordTerminals,
  actions: {
    exec,
    ...fileActions,
    ...jobActions,
    ...ptyActions,
    ...ptyClipboardActions,
    ...worktreeActions,
    ...sshActions,
  },
  views: { terminal: terminalView },
});
