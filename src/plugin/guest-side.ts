// `rigyard/plugin/guest`: what a surface's code in a guest may use, and what both ends of the link share.
export { AbortScope, unlessAborted } from '../protocol/abort.js';
export { errnoOf, messageOf } from '../protocol/errors.js';
export { DRIVER_ADDRESS, type DriverHost, GUEST_CA_BUNDLE, type StartDriver } from '../protocol/guest-driver.js';
export type { Command, TerminalSize } from '../protocol/guest-services.js';
export { bytesOf, LINK_DOWN, LinkError, type LinkStream, STDERR_CHANNEL, STREAM_CLOSED } from '../protocol/link.js';
export { shellWord } from '../protocol/shell-word.js';
export { describeShortage, SHORTAGES } from '../protocol/shortages.js';
export { KEPT_SPILLS, SPILL_GAP_CAUSES } from '../protocol/spills.js';
