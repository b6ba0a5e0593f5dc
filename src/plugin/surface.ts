import type { z } from 'zod';
import type { Action } from './action.js';
import type { Guest } from './guest.js';

/** A Debian image to build. */
export interface ImageRecipe {
  name: string;
  packages: readonly string[];
  /** What commands and terminals start with. These two do not change the disk. */
  env: Record<string, string>;
  workdir: string;
  /** Commands that run before a template is saved, so that it holds their files in memory. */
  warmUp: string[][];
}

/** A live connection to a rig. Buffers travel as binary frames, objects as JSON. */
export interface View {
  output: AsyncIterable<Buffer | object>;
  input(message: Buffer | object): Promise<void>;
}

export interface ViewDefinition<Params extends z.ZodObject = z.ZodObject> {
  /** What travels on its WebSocket. */
  description: string;
  params: Params;
  /** Without `mayMutate`, opening must change nothing. The view ends when the signal aborts. */
  open(params: z.output<Params>, context: { guest: Guest; signal: AbortSignal; mayMutate: boolean }): Promise<View>;
}

export interface FurnishContext {
  guest: Guest;
  worktree: string | null;
  repository: { url: string; ref: string | null } | null;
  /** The server's own folders, which hold its keys. Nothing in them may reach a guest. */
  privateFolders: readonly string[];
  report: (stage: string) => void;
  signal: AbortSignal;
}

export interface Surface<
  Actions extends Record<string, Action> = Record<string, Action>,
  Settings extends z.ZodObject = z.ZodObject,
> {
  name: string;
  tool: { name: string; description: string };
  /** Those that differ from `DEFAULT_LIMITS`. */
  limits: Partial<typeof DEFAULT_LIMITS>;
  /** Its own keys in its table of `settings.toml`. */
  settings: Settings;
  image(settings: z.output<Settings>): ImageRecipe;
  /** The addresses of the git repositories that a host folder belongs to. */
  repositoriesOf?(worktree: string): Promise<string[]>;
  /** Readies a fresh machine for its rig. Gives what its user should know. */
  furnish(context: FurnishContext): Promise<string[]>;
  actions: Actions;
  views: Record<string, ViewDefinition>;
}

export const DEFAULT_LIMITS = { memory: '1GB', cpus: 2, idle: '15m', lifetime: '2h' };

export function defineSurface<Actions extends Record<string, Action>, Settings extends z.ZodObject>(
  surface: Surface<Actions, Settings>,
): Surface<Actions, Settings> {
  return surface;
}

/** A surface with its settings applied. */
export interface ConfiguredSurface {
  definition: Surface;
  image: ImageRecipe;
  memoryBytes: number;
  cpus: number;
  idleMs: number;
  lifetimeMs: number;
}
