import type { ActionInput } from '../../client/actions.js';
import type { Rig } from '../../client/rig.js';
import type { StreamOptions } from '../../client/streamed-action.js';
import { describeUnreachable } from '../../protocol/egress.js';
import { RigyardError } from '../../protocol/errors.js';

const SHOWN_CHARS = 2000;

/** Runs a command that has to succeed. If it fails, the error says `failure`, and has the end of its output. */
export async function runStep(
  rig: Rig,
  command: ActionInput<'exec'>,
  { failure, input = [], signal }: Pick<StreamOptions, 'input' | 'signal'> & { failure: string },
): Promise<void> {
  let output = '';
  const onOutput = (_channel: string, bytes: Uint8Array): void => {
    output = (output + Buffer.from(bytes).toString()).slice(-SHOWN_CHARS);
  };
  const result = await rig.stream({ action: 'exec', ...command }, { input, onOutput, signal });
  if (result.exit_code === 0) return;
  const refused = (result.refused ?? []).map(({ host }) => `The gate refused ${host}.`);
  const unreachable = (result.unreachable ?? []).map((each) => `${describeUnreachable(each)}.`);
  throw new RigyardError('action_failed', [failure, ...refused, ...unreachable].join(' '), output);
}
