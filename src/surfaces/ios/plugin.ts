import { definePlugin } from '../../plugin/index.js';
import { ios } from './ios.js';

export default definePlugin({
  name: 'ios',
  description: 'iOS simulators',
  provide: () => ({ surfaces: [ios] }),
});
