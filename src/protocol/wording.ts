import { EGRESS_MEANINGS } from './asks.js';
import { copiedProgramsOf, describeParent } from './checkpoints.js';
import { describeEvent } from './event-text.js';
import { ENCLOSURE_WARNINGS, whyGone } from './rig.js';

/** The server's own words, for a front that tells a person or a model of the same things. */
export const WORDING = {
  egressAnswers: EGRESS_MEANINGS,
  enclosures: ENCLOSURE_WARNINGS,
  event: describeEvent,
  parent: describeParent,
  copiedPrograms: copiedProgramsOf,
  whyGone,
};
