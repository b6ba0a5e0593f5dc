import { ACCESS_EVENTS } from './access.js';
import { DAMAGE_EVENTS } from './store/damage.js';
import { RIG_EVENTS, WORKSPACE_EVENTS } from './streams.js';

/** The types of all of Rigyard's own events that a reader can meet. */
export const EVENT_TYPES = Object.keys({
  ...RIG_EVENTS,
  ...ACCESS_EVENTS,
  ...WORKSPACE_EVENTS,
  ...DAMAGE_EVENTS,
}).sort();
