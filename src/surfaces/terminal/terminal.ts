import { defineSurface } from '../../plugin/surface.js';
import { exec } from './exec.js';
import { fileActions } from './files.js';
import { terminalImage, terminalSettings, WORKDIR } from './image.js';
import { jobActions } from './jobs.js';
import { ptyActions, terminalView } from './pty.js';
import { copyWorktree } from './worktree/copy-worktree.js';

export const terminal = defineSurface({
  name: 'terminal',
  tool: {
    name: 'terminal_use',
    description:
      `Work in a throwaway Debian machine, as root, in ${WORKDIR}. It has bash, git, a C and C++ compiler, Python and ` +
      'Node. If a project was given, a copy of it is there: nothing done here changes the host. It has no network. ' +
      'The first action starts it, and its files last until it closes.',
  },
  limits: { idle: '45m', lifetime: '8h' },
  settings: terminalSettings,
  image: terminalImage,
  furnish: async (context) => (context.worktree === null ? [] : copyWorktree(context.worktree, context)),
  actions: { exec, ...fileActions, ...jobActions, ...ptyActions },
  views: { terminal: terminalView },
});
