// What the SDK does on the caller's own file system. A bundler for the web takes `web-host.ts` in its place.
export { resolve as absolutePath } from 'node:path';

export const loadCopying = (): Promise<typeof import('./node-copy.js')> => import('./node-copy.js');
