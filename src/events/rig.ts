import { z } from 'zod';
import { work } from '../protocol/activity.js';
import { parent } from '../protocol/checkpoints.js';
import { pinnedImage } from '../protocol/images.js';
import { hibernationCause, hibernationInfo } from '../protocol/lasting.js';
import { author } from '../protocol/principal.js';
import { closeReason, deviceChoice, enclosure, failure } from '../protocol/rig.js';
import { ruleExpiries } from './egress.js';
import type { EventOf } from './table.js';

const facts = z.record(z.string(), z.unknown());

/** What a rig inherits from the rig whose snapshot it starts from. */
export const origin = parent.extend({
  snapshot: z.string(),
  /** The first rig of its line, and that one's slot. A starting point begins a new line with each rig. */
  family: z.object({ rig: z.string(), slot: z.string() }).nullable(),
  /** The marks that limit pushing: whether an agent opened any of its ancestors, and everyone who opened or changed one. */
  agent_opened: z.boolean(),
  hands: z.array(author),
  /** Set if the rig is given a project of its own. It says whether the snapshot holds that same project. */
  held_project: z.enum(['same', 'other']).optional(),
});
export type Origin = z.infer<typeof origin>;

/** The events of a rig's statechart: its lifecycle, its control and its use. */
export const LIFECYCLE_EVENTS = {
  RigRequested: z
    .object({
      surface: z.string(),
      slot: z.string(),
      engine: z.string().nullable(),
      backend: z.string(),
      enclosure,
      /** Absent for the surface's own. `completing` marks the rig in which the server adds what that image lacks. */
      image: pinnedImage.extend({ completing: z.literal(true).optional() }).optional(),
      /** For a phone. `granted` says that its opener needed no ask. */
      device: deviceChoice.extend({ granted: z.boolean() }).optional(),
      origin: origin.optional(),
      /** The server that runs it. */
      host: z.object({ id: z.string(), name: z.string() }),
      memory_bytes: z.number(),
      /** Absent for the surface's own number. */
      cpus: z.number().optional(),
      idle_ms: z.number(),
      expires_at: z.string(),
      labels: z.record(z.string(), z.string()).optional(),
      user: z.string().optional(),
      /** The values are in the vault, under that id. */
      env: z.object({ id: z.string(), names: z.array(z.string()) }).optional(),
      worktree: z.string().nullable(),
      local_worktree: z.string().nullable(),
      include: z.array(z.string()).optional(),
      repository: z.object({ url: z.string(), ref: z.string().nullable() }).nullable(),
      /** The rig's own repositories. The host decides them at the open, so the guest's git remotes do not count. */
      repositories: z.array(z.string()),
      allow: z.array(z.string()),
      /** For a copy: when those of its parent's rules that expire do so. */
      allow_until: ruleExpiries.optional(),
      host_ports: z.array(z.number()),
      /** A connection that no rule allows waits on an ask, even if no person attends an action. */
      ask_on_refusal: z.literal(true).optional(),
      forward_ports: z.boolean(),
      recorded: z.boolean(),
      /** Only its opener, their person, that person's agents in its conversation, and admins reach it. */
      private: z.literal(true).optional(),
      /** An agent opened it in a conversation that its token does not name, so it gets no grant of that conversation's tokens. */
      opened_by_outsider: z.literal(true).optional(),
      /** For a fork whose opener lacks the grant of `worktree`: who opened the first rig on that folder. */
      folder_lent_by: author.optional(),
      /** The coding agent that runs inside it. */
      agent: z.string().optional(),
      /** Its opener wants none of its work rescued. */
      discards_work: z.literal(true).optional(),
      /** It hibernates where a throwaway rig would close. */
      lasting: z.literal(true).optional(),
      /** Whether it takes steps. Without this, it does if it is lasting or an agent opened it. */
      steps: z.boolean().optional(),
      /** The last rig with the same conversation, surface, engine and slot. */
      replaces: z.object({ id: z.string(), close_reason: closeReason }).nullable(),
      /** The rigs that were closed or hibernated to make room for it. Null stands for one of another workspace. */
      evicted: z
        .array(z.object({ id: z.string(), surface: z.string(), lasting: z.literal(true).optional() }).nullable())
        .optional(),
    })
    .describe('The rig was opened, with these settings. This is always its first event'),
  BootStageReached: z.object({ stage: z.string() }).describe('The boot has reached that stage'),
  RigReady: z
    .object({
      machine_id: z.string(),
      accelerator: z.string().nullable(),
      image: z.string().nullable(),
      device: z.object({ name: z.string(), freezes: z.boolean() }).optional(),
      can_save: z.literal(true).optional(),
      notes: z.array(z.string()),
      copied_programs: z.array(z.string()).optional(),
    })
    .describe("The rig's machine is running"),
  RigRewound: z
    .object({
      checkpoint_id: z.string(),
      name: z.string(),
      snapshot: z.string(),
      machine_id: z.string(),
      undo: z.literal(true).optional(),
      /** The step that holds the machine that was replaced. */
      before: z.string().optional(),
      /** For a promoted fork, whose id and slot stand for the checkpoint's: all who opened or changed that fork. */
      hands: z.array(author).optional(),
    })
    .describe('The rig has a new machine, restored from that checkpoint, or taken from a fork that was promoted'),
  RigReconnected: z
    .object({ lost_programs: z.boolean() })
    .describe(
      "The link to the guest broke, and was connected again. If `lost_programs` is true, Rigyard's process in the guest was restarted",
    ),
  RigParked: z
    .object({ reason: z.enum(['requested', 'idle']) })
    .describe('The rig was frozen. The reason is `requested` or `idle`'),
  RigMadeLasting: z.object({ expires_at: z.string() }).describe('The rig is now lasting, and its lifetime ends then'),
  RigHibernating: z
    .object({ reason: hibernationCause, evicted_by: author.optional() })
    .describe('The lasting rig is being saved to disk. The reason is `requested`, `idle`, `evicted` or `shutdown`'),
  HibernationFailed: z
    .object({ code: z.enum(['disk_short', 'action_failed']), reason: z.string() })
    .describe('The rig could not be saved on request, so it runs on'),
  RigHibernated: hibernationInfo
    .extend({
      snapshot: z.string(),
      /** Its rescue's draft has all its work, so it can close without a machine. */
      work_saved: z.boolean(),
      console_tail: z.string().optional(),
    })
    .describe('The rig is on disk, and has no machine. If only its disk is kept, `lost_memory` says why'),
  RigMoved: z
    .object({ host: z.object({ id: z.string(), name: z.string() }) })
    .describe('A drain has moved the hibernated rig to that host'),
  MoveFailed: z.object({ reason: z.string() }).describe('The hibernated rig stays on its draining host for now'),
  RigWoken: z
    .object({
      /** These are for a rig that was hibernated. */
      machine_id: z.string().optional(),
      accelerator: z.string().nullable().optional(),
      lost_programs: z.literal(true).optional(),
    })
    .describe('The parked or hibernated rig is running again. If `lost_programs` is true, it booted from its disk'),
  ClockJumped: z
    .object({ set_ms: z.number(), slept_ms: z.number() })
    .describe(
      "The host's clock was set, or the host slept, and the rig's deadlines moved. A sleep does not move the end of its lifetime",
    ),
  ActivitySeen: z
    .object({ work })
    .describe(
      "The rig's programs are [working](api.md#a-rigs-life), so the rig is in use. `work` is `output`, `files`, `network` or `processor`",
    ),
  ActivityEnded: z.object({ seen_at: z.string() }).describe("The rig's programs have done nothing since that time"),
  RigClosing: z
    .object({
      reason: closeReason,
      /** Whose open needed its room, unless that was in another workspace. */
      evicted_by: author.optional(),
      /** Its closer wants none of its work rescued. */
      discard: z.literal(true).optional(),
    })
    .describe("The rig's machine is being ended"),
  RigClosed: z.object({ reason: closeReason }).describe("The rig's machine and disk are gone. No event follows"),
  RigFailed: failure.describe('The rig did not boot, or its machine or host was lost. No event follows'),
  ControlTaken: z.object({}).describe("The event's author has control"),
  ControlRenewed: z
    .object({ seen_at: z.string() })
    .describe('The person in control made a request that left no other event, or a new server has taken the rig over'),
  ControlReleased: z
    .object({ holder: author, reason: z.enum(['handed_back', 'lapsed', 'taken_over', 'rig_ended']) })
    .describe('Control ended. The reason is `handed_back`, `lapsed`, `taken_over` or `rig_ended`'),
  ActionStarted: z
    .object({
      action_id: z.string(),
      action: z.string(),
      mutates: z.boolean(),
      input: facts,
      /** The action that this one replaces, and the plugin that replaced it. */
      supersedes: z.object({ action_id: z.string(), plugin: z.string() }).optional(),
    })
    .describe('An action is about to run. `input` has the part of its input that [the log may keep](replay.md)'),
  ActionProgressed: z
    .object({ action_id: z.string(), text: z.string() })
    .describe("A plugin reported the action's progress"),
  ActionRefused: z
    .object({ action: z.string(), code: z.string(), input: facts, count: z.number().optional() })
    .describe(
      'An action did not run, because of that error code. A long `input` is cut short. `count` is a number of [repeats](replay.md#refusals)',
    ),
  ActionEnded: z
    .object({
      action_id: z.string(),
      action: z.string(),
      outcome: z.enum(['ok', 'error', 'cancelled', 'interrupted']),
      code: z.string().optional(),
      result: facts.optional(),
      /** Its caller had gone, or was a program that shows a model nothing of the reply. */
      unread: z.literal(true).optional(),
    })
    .describe(
      'The outcome of an action: `ok`, `error`, `cancelled`, or `interrupted` if a crash or a reload left it unknown',
    ),
  ViewOpened: z
    .object({ view_id: z.string(), view: z.string() })
    .describe('Someone attached to a terminal or a screen'),
  InputSent: z
    .object({ view_id: z.string(), bytes: z.number() })
    .describe(
      'Someone typed or clicked in a terminal or a screen. `bytes` is the size of that input over five seconds',
    ),
  ViewClosed: z.object({ view_id: z.string() }).describe('Someone detached from a terminal or a screen'),
  PortVisited: z
    .object({ guest_port: z.number(), count: z.number() })
    .describe('There were `count` connections through a forwarded port'),
};

export type LifecycleEvent = EventOf<typeof LIFECYCLE_EVENTS>;
export type RigSpec = z.infer<typeof LIFECYCLE_EVENTS.RigRequested>;
