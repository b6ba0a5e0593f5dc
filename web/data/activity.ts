import { evolve, initialRig, isFirstEvent } from '../../src/actors/rig/evolve.js';
import type { Rig } from '../../src/actors/rig/rig.js';
import type { HistoryEvent, RigInfo } from '../../src/client/index.js';
import { describeEvent, isRoutine } from '../../src/events/describe.js';

/** One line of what happened to a rig. An action is one line, with its end. */
export interface Line {
  key: string;
  rig: string;
  at: number;
  event: HistoryEvent;
  text: string;
  end?: Extract<HistoryEvent, { type: 'ActionEnded' }>;
  /** The id of the step that was saved after it. */
  step?: string;
}

/** One that succeeds has an event of its own, which says more. */
const TOLD_BY_RESULT = new Set<unknown>(['fork', 'checkpoint', 'rewind', 'promote']);

/** What `rigyard agent` does all the time, to keep the folder and the rig alike. */
const UPKEEP = new Set<unknown>(['sync', 'worktree_step', 'diff', 'pty_list']);

export function linesOf(rig: string, events: readonly HistoryEvent[]): Line[] {
  const ends = new Map(
    events.flatMap((event) => (event.type === 'ActionEnded' ? [[event.data.action_id, event]] : [])),
  );
  // An action's first step is part of its line. Any other step has a line of its own.
  const steps = new Map<string | null, string>();
  for (const { type, data } of events)
    if (type === 'StepSaved' && data.action_id && !TOLD_BY_RESULT.has(data.action) && !steps.has(data.action_id))
      steps.set(data.action_id, data.checkpoint_id);
  const isTold = ({ type, data }: HistoryEvent): boolean =>
    type === 'StepSaved'
      ? steps.get(data.action_id) === data.checkpoint_id
      : TOLD_BY_RESULT.has(data.action) && ends.get(String(data.action_id))?.data.outcome === 'ok';
  const stepOf = ({ type, data }: HistoryEvent): string | undefined => {
    if (type === 'StepSaved') return data.checkpoint_id;
    if (type === 'GuestReported') return steps.get(data.report_id);
    return type === 'ActionStarted' ? steps.get(data.action_id) : undefined;
  };
  // Where an agent runs inside, its prompts say more than the size of each burst of typing.
  const hasAgent = events[0]?.type === 'RigRequested' && events[0].data.agent !== undefined;
  const isUpkeep = ({ type, data }: HistoryEvent): boolean =>
    hasAgent &&
    (type === 'InputSent' ||
      (type === 'ActionStarted' && UPKEEP.has(data.action) && ends.get(data.action_id)?.data.outcome === 'ok'));
  return events
    .filter((event) => event.type !== 'ActionEnded' && !isRoutine(event) && !isTold(event) && !isUpkeep(event))
    .map((event) => ({
      key: `${rig} ${event.version}`,
      rig,
      at: Date.parse(event.at),
      event,
      // Of a long history, few lines are ever shown.
      get text() {
        return describeEvent(event);
      },
      end: event.type === 'ActionStarted' ? ends.get(event.data.action_id) : undefined,
      step: stepOf(event),
    }));
}

/** What went wrong in that line, in a word or two. */
export function troubleOf({ event, end }: Line): string | undefined {
  if (event.type.endsWith('Refused')) return 'refused';
  if (event.type === 'RigFailed') return 'failed';
  if (!end) return undefined;
  if (end.data.outcome !== 'ok') return (end.data.code ?? end.data.outcome).replaceAll('_', ' ');
  const { exit_code, timed_out, signal }: { exit_code?: number; timed_out?: boolean; signal?: string } =
    end.data.result ?? {};
  return timed_out ? 'timed out' : exit_code ? `exit ${exit_code}` : (signal ?? undefined);
}

/** Where an action pressed the pointer, as shares of the picture's width and height. */
export function clicksOf({ end }: Pick<Line, 'end'>): [number, number][] {
  const { points = [], viewport }: { points?: [number, number][]; viewport?: [number, number] } =
    end?.data.result ?? {};
  return viewport ? points.map(([x, y]) => [x / viewport[0], y / viewport[1]]) : [];
}

/** How a rig stood from one instant until the next of these. */
export interface Phase {
  at: number;
  state: RigInfo['state'];
  controller: string | undefined;
  paused: boolean;
}

/** Folds the events as the server does, and keeps each point at which the rig's state, control or recording changes. */
export function phasesOf(id: string, [first, ...later]: readonly HistoryEvent[]): Phase[] {
  if (!first || !isFirstEvent(first)) return [];
  let rig = initialRig(id, { ...first, workspace: '', conversation: null });
  const phases = [phaseOf(rig, first)];
  // Most events are of actions, which change none of those.
  for (const event of later.filter(({ type }) => !type.startsWith('Action'))) {
    const before = rig;
    rig = evolve(rig, event);
    const isSame =
      rig.state === before.state &&
      rig.recordingPaused === before.recordingPaused &&
      rig.control?.holder === before.control?.holder;
    if (!isSame) phases.push(phaseOf(rig, event));
  }
  return phases;
}

function phaseOf({ state, control, recordingPaused }: Rig, { at }: HistoryEvent): Phase {
  return { at: Date.parse(at), state, controller: control?.holder.name, paused: recordingPaused };
}

/** How many of the items, which are in order of time, had happened by then. */
export function countUntil<Item>(items: readonly Item[], time: number, timeOf: (item: Item) => number): number {
  let low = 0;
  let high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (timeOf(items[middle] as Item) <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}
