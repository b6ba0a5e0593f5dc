import { Readable } from 'node:stream';
import { RigyardError } from '../../protocol/errors.js';
import { LIMITS } from '../../protocol/limits.js';
import type { OpenedRig } from '../../protocol/recording.js';
import type { RECORDING_ROUTES } from '../../protocol/routes/recording.js';
import type { Service } from '../../service/start-service.js';
import { callerSignal, withWatchUrl } from '../context.js';
import type { Handlers } from '../handlers.js';
import { asciicastOf } from '../exports/asciicast.js';
import { offlinePageOf } from '../exports/offline-page.js';
import { jsonLinesOf } from '../exports/timeline.js';

export const recordingHandlers = (
  { replays, opened }: Service,
  consoleFolder: string,
): Handlers<typeof RECORDING_ROUTES> => ({
  'GET /v1/replays': ({ caller, query }) => opened(caller, { ...query, after: query.after ?? null }),
  'GET /v1/replays/:id': ({ caller, params }) => replays.describe(caller, params.id),
  'GET /v1/rigs/:id/recording': ({ caller, params }) => replays.index(caller, params.id),
  'PUT /v1/rigs/:id/recording': async (request) =>
    withWatchUrl(request, await replays.setPaused(request.caller, request.params.id, request.body.paused)),
  'GET /v1/rigs/:id/recording/moment': ({ caller, params, query }) => replays.moment(caller, params.id, query.at),
  'GET /v1/rigs/:id/recording/search': async ({ caller, params, query }, reply) => ({
    hits: await replays.search(caller, params.id, query.text, callerSignal(reply)),
  }),
  'GET /v1/rigs/:id/recording/live': async ({ caller, params }) => {
    await replays.require(caller, params.id);
    return async (socket) => {
      for await (const entries of replays.follow(caller, params.id, socket.signal))
        await socket.send({ type: 'entries', entries });
    };
  },
  'GET /v1/export': async ({ caller, workspace, query: { format, rig, conversation } }, reply) => {
    reply.endWithToken();
    const ofConversation = async (): Promise<OpenedRig[]> => {
      const { rigs, next } = await opened(caller, { workspace, conversation, after: null, limit: LIMITS.pageEvents });
      if (rigs.length === 0) throw new RigyardError('not_found', 'conversation: no rig was ever opened in it.');
      if (next === null) return rigs.toReversed();
      throw new RigyardError(
        'too_large',
        `conversation: it has over ${rigs.length} rigs, too many for one export. Export them one by one.`,
      );
    };
    const rigs = rig ? [await replays.require(caller, rig)] : await ofConversation();
    if (!rigs.some(({ can_replay }) => can_replay)) await replays.require(caller, rigs[0]?.id ?? '');
    const parts = await Promise.all(rigs.map((each) => replays.forExport(caller, each)));
    const title = rig ?? conversation ?? '';
    const text = {
      html: () => offlinePageOf(parts, title, consoleFolder),
      asciicast: () => asciicastOf(parts, title),
      jsonl: () => jsonLinesOf(parts),
    }[format]();
    // No browser may open the page in the console's origin.
    reply.type('application/octet-stream').header('content-disposition', 'attachment');
    return reply.send(Readable.from(text, { objectMode: false }));
  },
});
