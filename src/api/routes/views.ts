import type { Service } from '../../service/service.js';
import { type App, rigParams } from '../context.js';
import { type Message, CallerSocket, upgradeRequired } from '../socket.js';

/** Input that is refused is answered with an error frame, and the view goes on. */
async function pumpInput(peer: CallerSocket, input: (message: Message) => Promise<void>): Promise<void> {
  for (;;) {
    try {
      await input(await peer.receive());
    } catch (error) {
      await peer.send(peer.errorFrame(error));
    }
  }
}

/** One WebSocket for each kind of view that a surface declares. */
export function viewRoutes(app: App, { rigs, sessions, surfaces }: Service): void {
  for (const [name, view] of new Map(surfaces.flatMap(({ views }) => Object.entries(views)))) {
    app.route({
      method: 'GET',
      url: `/v1/rigs/:id/${name}`,
      schema: {
        tags: ['views'],
        summary: `Attach to a rig's ${name}`,
        description: view.description,
        params: rigParams,
        querystring: view.params,
      },
      preHandler: ({ caller, params }) => rigs.require(caller, params.id),
      handler: upgradeRequired,
      wsHandler: (socket, request) =>
        CallerSocket.serve(socket, request, sessions, (peer) =>
          rigs.view(request.caller, request.params.id, name, request.query, {
            signal: peer.signal,
            // It ends with the socket.
            opened: (input) => void pumpInput(peer, input).catch(() => {}),
            show: (output, signal) => peer.send(output, signal),
          }),
        ),
    });
  }
}
