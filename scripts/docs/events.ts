import type { z } from 'zod';
import { ACCESS_EVENTS } from '../../src/events/access.js';
import { SEAL_EVENTS } from '../../src/events/audit.js';
import { RECORDING_EVENTS } from '../../src/events/recording.js';
import { DAMAGE_EVENTS } from '../../src/events/store/damage.js';
import { RIG_EVENTS, WORKSPACE_EVENTS } from '../../src/events/streams.js';
import type { EventTable } from '../../src/events/table.js';
import { table } from './table.js';

function section(title: string, events: EventTable): string {
  const rows = Object.entries(events).map(([type, { shape, description }]) => {
    if (!description) throw new Error(`The event ${type} needs a description. Add .describe() to its schema.`);
    const fields = Object.entries<z.ZodType>(shape).map(
      ([name, field]) => `\`${name}\`${field.safeParse(undefined).success ? '?' : ''}`,
    );
    return [`\`${type}\``, fields.join(', '), description];
  });
  return `## ${title}\n\n${table(['type', 'data', 'meaning'], rows)}`;
}

export function eventTables(): string {
  return [
    section('A rig', RIG_EVENTS),
    section('A workspace', { ...ACCESS_EVENTS, ...WORKSPACE_EVENTS }),
    section('In any stream', DAMAGE_EVENTS),
    section('Only in the store', { ...RECORDING_EVENTS, ...SEAL_EVENTS }),
  ].join('\n\n');
}
