import { definePlugin } from '../../plugin/index.js';
import { android } from './android.js';

export default definePlugin({
  name: 'android',
  description: 'Android emulators and phones',
  provide: () => ({ surfaces: [android] }),
});
