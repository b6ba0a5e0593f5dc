import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { toJson } from '../../protocol/json.js';
import type { OfflinePart } from '../../protocol/recording.js';
import type { Replay } from '../../service/recording/replays.js';

/** With no "<" in it, no text can end its element. */
const dataElement = (part: OfflinePart): string =>
  `<script type="application/json">${toJson(part).replaceAll('<', '\\u003c')}</script>\n`;

/** One page that holds the player and all that it plays. Its policy lets only the player run, and loads nothing. */
export async function* offlinePageOf(
  replays: readonly Replay[],
  title: string,
  folder: string,
): AsyncGenerator<string> {
  const read = (name: string): Promise<string> => readFile(join(folder, name), 'utf8');
  const script = await read('player.js');
  const style = await read('player.css');
  const hash = createHash('sha256').update(script).digest('base64');
  const policy = `default-src 'none'; script-src 'sha256-${hash}'; style-src 'unsafe-inline'; img-src blob: data:`;
  yield `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Rigyard replay</title>
<style>${style}</style>
<div id="root"></div>
${dataElement({ part: 'title', title })}`;
  for (const { rig, events, stretches } of replays) {
    yield dataElement({ part: 'rig', rig });
    for await (const event of events()) yield dataElement({ part: 'event', event });
    for await (const { from, to, full, packed } of stretches()) {
      const bytes = await packed();
      const gzip_base64 = typeof bytes === 'string' ? null : bytes.toString('base64');
      yield dataElement({ part: 'stretch', from, to, full, gzip_base64, damaged: bytes === 'damaged' });
    }
  }
  yield `<script>${script}</script>\n</html>\n`;
}
