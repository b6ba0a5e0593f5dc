import { RigyardError } from './errors.js';

/** No Rigyard answered. Any other `unavailable` is a server's own word. */
export class NoAnswer extends RigyardError {}
