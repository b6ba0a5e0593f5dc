import type { Outcome } from '../replies.js';
import type { Inputs, StepName } from '../wire.js';
import type { Reader } from './reader.js';
import type { Visit } from './visit.js';

export type Steps<Names extends StepName> = {
  [Name in Names]: (input: Inputs[Name], visit: Visit, reader: Reader) => Promise<Outcome | void>;
};
