import { randomBytes } from 'node:crypto';

export function newId(
  kind: 'rig' | 'act' | 'view' | 'tok' | 'ask' | 'task' | 'snap' | 'ckpt' | 'host' | 'env',
): string {
  return `${kind}_${randomBytes(8).toString('hex')}`;
}
