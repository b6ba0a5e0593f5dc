import type { z } from 'zod';

/** The schemas of some events' data, by type. Each has a description, which the manual shows. */
export type EventTable = Record<string, z.ZodObject>;

/** The union of a table's events. */
export type EventOf<Table extends EventTable> = {
  [Type in keyof Table & string]: { type: Type; data: z.infer<Table[Type]> };
}[keyof Table & string];
