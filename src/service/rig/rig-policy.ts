import type { PoolPolicy } from '../../actors/capacity/pool.js';
import type { RecordingPolicy } from '../../actors/recording/recording-archive.js';
import type { RescuePolicy } from '../../actors/rescues/rescue.js';
import { forbidden } from '../../protocol/errors.js';

/** What the owner has set for all rigs. */
export interface RigPolicy {
  memoryBudgetBytes: number;
  defaultBackend: string;
  allowedBackends: readonly string[];
  worktreeRoots: readonly string[];
  forwardPorts: boolean;
  snapshotBudgetBytes: number;
  stepsEnabled: boolean;
  lastingLifetimeMs: number;
  pool: PoolPolicy;
  recording: RecordingPolicy;
  rescue: RescuePolicy;
}

export function requireAllowed({ allowedBackends }: RigPolicy, backend: string): void {
  if (allowedBackends.includes(backend)) return;
  throw forbidden(
    `backend: ${backend} is off. The owner can add it to [rigs] allowed_backends, and run \`rigyard reload\`.`,
  );
}
