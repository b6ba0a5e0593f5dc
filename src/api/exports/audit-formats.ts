import { stringify } from 'csv-stringify/sync';
import type { AuditEvent } from '../../protocol/history.js';
import { toJson } from '../../protocol/json.js';

const CSV_HEADER = 'at,workspace,conversation,rig,version,type,by,by_kind,by_person,data,hash\r\n';

const csv = (rows: unknown[][]): string =>
  stringify(rows, { escape_formulas: true, record_delimiter: 'windows', quoted_match: /[\r\n]/ });

function csvRow({ at, workspace, conversation, rig, version, type, by, data, hash }: AuditEvent): unknown[] {
  return [at, workspace, conversation, rig, version, type, by.name, by.kind, by.person, toJson(data), hash];
}

export const AUDIT_FORMATS = {
  csv: { type: 'text/csv', head: CSV_HEADER, body: (events: AuditEvent[]) => csv(events.map(csvRow)) },
  jsonl: {
    type: 'application/x-ndjson',
    head: '',
    body: (events: AuditEvent[]) => events.map((event) => `${toJson(event)}\n`).join(''),
  },
};
