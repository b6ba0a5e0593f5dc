// `rigyard/plugin/register`: with `node --import`, TypeScript and `rigyard` load as they do in the server.
import { register } from 'node:module';

register('./loader-hooks.js', import.meta.url);
process.setSourceMapsEnabled(true);
