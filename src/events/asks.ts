import { z } from 'zod';
import { question } from '../protocol/asks.js';

const ask = z.object({ ask_id: z.string() });

export const ASK_EVENTS = {
  AskOpened: question.extend(ask.shape).describe('A question waits for a person'),
  AskAnswered: ask
    .extend({ answer: z.string(), picked: z.array(z.string()).optional(), expires_at: z.string().optional() })
    .describe("The event's author answered the question. `expires_at` is when the rules that it adds expire"),
  AskClosed: ask.extend({ reason: z.enum(['withdrawn', 'rig_ended']) }).describe('The question ended with no answer'),
};
