import type { ActionOutput } from '../client/actions.js';
import type { Rig } from '../client/rig.js';
import { describePlace, describeUnreachable, REFUSALS } from '../protocol/egress.js';
import { shellWord } from '../protocol/shell-word.js';
import { describeShortage } from '../protocol/shortages.js';

/** Says how to allow a rule. */
type Advice = (rule: string) => string;

export function adviceFor(rig: Rig): Advice {
  return (rule) => `To allow it, run \`rigyard allow ${rule} --rig ${rig.id}\`.`;
}

/** What a person is told once a command has ended, beside its output. */
export function noticesOf(result: ActionOutput<'exec'>, advice: Advice): string[] {
  const { warning, refused = [], unreachable = [], ran_out_of = [] } = result;
  return [
    ...(warning ? [warning] : []),
    ...refused.map(
      ({ reason, rule, ...place }) =>
        `The gate refused ${describePlace(place)}: ${REFUSALS[reason]}.${rule === null ? '' : ` ${advice(shellWord(rule))}`}`,
    ),
    ...unreachable.map((each) => `${describeUnreachable(each)}.`),
    ...ran_out_of.map((each) => `${describeShortage(each)}.`),
  ];
}
