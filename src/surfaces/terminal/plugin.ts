import { definePlugin } from '../../plugin/index.js';
import { terminal } from './terminal.js';

export default definePlugin({
  name: 'terminal',
  description: 'Terminal rigs: commands, files, jobs, PTYs and a copy of a project',
  provide: () => ({ surfaces: [terminal] }),
});
