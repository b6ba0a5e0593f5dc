import type { WorkspaceFact } from '../../events/facts.js';
import type { Quota } from '../../protocol/admin.js';
import { quotaNamed } from './quotas.js';

export interface QuotasState {
  quotas: Quota[];
}

export const NO_QUOTAS: QuotasState = { quotas: [] };

export function evolveQuotas({ quotas }: QuotasState, event: WorkspaceFact): QuotasState | undefined {
  if (event.type !== 'QuotaSet' && event.type !== 'QuotaRemoved') return undefined;
  const old = quotaNamed(quotas, event.data.name);
  const others = quotas.filter((each) => each !== old);
  return { quotas: event.type === 'QuotaSet' ? [...others, event.data] : others };
}
