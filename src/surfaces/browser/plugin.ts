import { definePlugin } from '../../plugin/index.js';
import { browser } from './browser.js';

export default definePlugin({
  name: 'browser',
  description: 'Browser rigs, with Chromium, Firefox or WebKit',
  provide: () => ({ surfaces: [browser] }),
});
