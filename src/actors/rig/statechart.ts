import { assign, setup } from 'xstate';
import type { LifecycleEvent, RigSpec } from '../../events/rig.js';
import type { Scope, Stamp } from '../../events/store/store.js';
import type { RigEventData } from '../../events/streams.js';
import type { ActivitySign } from '../../protocol/activity.js';
import { type Author, sameAuthor } from '../../protocol/principal.js';
import type { CloseReason } from '../../protocol/rig.js';
import { isoTime } from '../../protocol/units.js';

export interface RigContext extends Scope {
  id: string;
  spec: RigSpec;
  openedBy: Author;
  openedAt: number;
  stage: string | null;
  machine: RigEventData<'RigReady'> | null;
  lastUsedAt: number;
  lastActionAt: number | null;
  /** While its programs are at work, the first sign of that. */
  busy: ActivitySign | null;
  /** Set exactly while the control region is `held`. */
  control: { holder: Author; seenAt: number } | null;
  actions: Record<string, { action: string; by: Author; progress?: string }>;
  views: Record<string, Author>;
  closeReason: CloseReason | null;
  failure: RigEventData<'RigFailed'> | null;
}

type Event = LifecycleEvent & Stamp;

const timeOf = (event: Stamp): number => Date.parse(event.at);
function without<T>(entries: Record<string, T>, key: string): Record<string, T> {
  return Object.fromEntries(Object.entries(entries).filter(([each]) => each !== key));
}

/** Any use puts off idleness, and use by the holder keeps their control. */
function used({ control }: RigContext, event: Stamp, by: Author = event.by): Partial<RigContext> {
  const renewed = control && sameAuthor(control.holder, by) ? { ...control, seenAt: timeOf(event) } : control;
  return { lastUsedAt: timeOf(event), control: renewed };
}

/** Neither a jump nor a sleep is idle time. A sleep is real time, so it does use up the lifetime. */
function afterJump(context: RigContext, event: Stamp, jump: RigEventData<'ClockJumped'>): Partial<RigContext> {
  const { spec, lastUsedAt, lastActionAt, control } = context;
  const moved = (instant: number): number => Math.min(timeOf(event), instant + jump.set_ms + jump.slept_ms);
  return {
    spec: { ...spec, expires_at: isoTime(Date.parse(spec.expires_at) + jump.set_ms) },
    lastUsedAt: moved(lastUsedAt),
    lastActionAt: lastActionAt === null ? null : moved(lastActionAt),
    control: control && { ...control, seenAt: moved(control.seenAt) },
  };
}

function withAction(
  context: RigContext,
  event: Stamp,
  { action_id, action }: RigEventData<'ActionStarted'>,
): Partial<RigContext> {
  return { ...used(context, event), actions: { ...context.actions, [action_id]: { action, by: event.by } } };
}

const TO_HIBERNATING = { target: 'hibernating', description: 'if lasting: in place of a close, or on request' };
const TO_SALVAGED = { target: 'hibernated', description: 'if lasting: the machine is lost, and its disk is kept' };

/**
 * A rig's life. While it is live, its lifecycle and its control are two parallel regions. The chart has no `invoke` and
 * no `after`, because restoring a rig would run them again and boot a second machine. Times arrive with the events, and
 * `live-rig.ts` derives the effects from the state.
 */
export const rigStatechart = setup({
  types: { context: {} as RigContext, events: {} as Event, input: {} as RigContext },
}).createMachine({
  id: 'rig',
  context: ({ input }) => input,
  initial: 'live',
  states: {
    live: {
      type: 'parallel',
      states: {
        lifecycle: {
          initial: 'booting',
          states: {
            booting: {
              on: {
                BootStageReached: { actions: assign({ stage: ({ event }) => event.data.stage }) },
                RigReady: {
                  target: 'ready',
                  description: 'the machine runs, and has its project',
                  actions: assign(({ event }) => ({ machine: event.data, stage: null, lastUsedAt: timeOf(event) })),
                },
              },
            },
            ready: {
              on: {
                RigParked: {
                  target: 'parked',
                  description: 'frozen when idle, or on request',
                  actions: assign({ busy: null }),
                },
                ActivitySeen: {
                  actions: assign(({ event }) => ({ busy: event.data.work, lastUsedAt: timeOf(event) })),
                },
                ActivityEnded: {
                  actions: assign(({ context, event }) => ({
                    busy: null,
                    lastUsedAt: Math.max(context.lastUsedAt, Date.parse(event.data.seen_at)),
                  })),
                },
                RigHibernating: TO_HIBERNATING,
                RigHibernated: TO_SALVAGED,
                ActionStarted: { actions: assign(({ context, event }) => withAction(context, event, event.data)) },
                ViewOpened: {
                  actions: assign(({ context, event }) => ({
                    ...used(context, event),
                    views: { ...context.views, [event.data.view_id]: event.by },
                  })),
                },
              },
            },
            parked: {
              on: {
                RigWoken: {
                  target: 'ready',
                  description: 'on any use',
                  actions: assign(({ context, event }) => used(context, event)),
                },
                RigHibernating: TO_HIBERNATING,
                RigHibernated: TO_SALVAGED,
              },
            },
            hibernating: {
              on: {
                RigHibernated: { target: 'hibernated', description: 'saved to disk, with no process' },
                HibernationFailed: {
                  target: 'ready',
                  description: 'only if it was requested',
                  actions: assign(({ context, event }) => used(context, event)),
                },
              },
            },
            hibernated: {
              on: {
                RigWoken: {
                  target: 'ready',
                  description: 'on use, if memory allows',
                  actions: assign(({ context, event }) => ({
                    ...used(context, event),
                    busy: null,
                    machine: context.machine && {
                      ...context.machine,
                      machine_id: event.data.machine_id ?? '',
                      accelerator: event.data.accelerator ?? null,
                    },
                  })),
                },
                RigMoved: {
                  actions: assign({ spec: ({ context, event }) => ({ ...context.spec, host: event.data.host }) }),
                },
                // A fork, a checkpoint and a rewind need only the saved machine.
                ActionStarted: { actions: assign(({ context, event }) => withAction(context, event, event.data)) },
              },
            },
          },
        },
        control: {
          initial: 'free',
          states: {
            free: {
              on: {
                ControlTaken: {
                  target: 'held',
                  description: 'only that person may change the rig',
                  actions: assign(({ event }) => ({
                    control: { holder: event.by, seenAt: timeOf(event) },
                    lastUsedAt: timeOf(event),
                  })),
                },
              },
            },
            held: {
              on: {
                ControlRenewed: {
                  actions: assign({
                    control: ({ context, event }) =>
                      context.control && { ...context.control, seenAt: Date.parse(event.data.seen_at) },
                  }),
                },
                ControlReleased: {
                  target: 'free',
                  description: 'handed back, lapsed or overruled',
                  actions: assign(({ event }) => ({ control: null, lastUsedAt: timeOf(event) })),
                },
              },
            },
          },
        },
      },
      on: {
        ClockJumped: { actions: assign(({ context, event }) => afterJump(context, event, event.data)) },
        RigMadeLasting: {
          actions: assign({
            spec: ({ context, event }) => ({
              ...context.spec,
              lasting: true as const,
              expires_at: event.data.expires_at,
            }),
          }),
        },
        RigRewound: {
          guard: ({ context }) => context.machine !== null,
          actions: assign({
            machine: ({ context, event }) =>
              context.machine && { ...context.machine, machine_id: event.data.machine_id },
          }),
        },
        RigReconnected: { guard: ({ context }) => context.machine !== null, actions: assign({}) },
        ActionProgressed: {
          actions: assign({
            actions: ({ context: { actions }, event: { data } }) => {
              const running = actions[data.action_id];
              return running ? { ...actions, [data.action_id]: { ...running, progress: data.text } } : actions;
            },
          }),
        },
        ActionRefused: { actions: assign({}) },
        ActionEnded: {
          guard: ({ context, event }) => event.data.action_id in context.actions,
          actions: assign(({ context, event }) => ({
            ...used(context, event),
            lastActionAt: timeOf(event),
            actions: without(context.actions, event.data.action_id),
          })),
        },
        InputSent: {
          actions: assign(({ context, event }) => ({ ...used(context, event), lastActionAt: timeOf(event) })),
        },
        PortVisited: { actions: assign(({ context, event }) => used(context, event)) },
        ViewClosed: {
          guard: ({ context, event }) => event.data.view_id in context.views,
          actions: assign(({ context, event }) => ({
            ...used(context, event, context.views[event.data.view_id]),
            views: without(context.views, event.data.view_id),
          })),
        },
        RigClosing: {
          target: 'closing',
          description: 'on request, long idle, evicted, too old, or the server stops',
          actions: assign(({ event }) => ({ closeReason: event.data.reason, stage: null })),
        },
        RigFailed: {
          target: 'failed',
          description: 'no boot, or the machine or host is lost',
          actions: assign(({ event }) => ({ closeReason: 'crashed' as const, failure: event.data, stage: null })),
        },
      },
    },
    closing: { on: { RigClosed: { target: 'closed', description: 'the work is rescued, and the machine is gone' } } },
    closed: { type: 'final' },
    failed: { type: 'final' },
  },
});
