import { definePlugin } from '../../plugin/index.js';
import { computer } from './computer.js';

export default definePlugin({
  name: 'computer',
  description: 'Linux desktops',
  provide: () => ({ surfaces: [computer] }),
});
