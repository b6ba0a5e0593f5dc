import { viewRoute } from '../../protocol/routes/rig.js';
import type { Service } from '../../service/start-service.js';
import type { App } from '../context.js';
import { addRoute, type Handler } from '../handlers.js';
import type { CallerSocket, Message } from '../socket.js';

/** Input that is refused is answered with an error frame, and the view goes on. */
async function pumpInput(socket: CallerSocket, input: (message: Message) => Promise<void>): Promise<void> {
  for (;;) {
    try {
      await input(await socket.receive());
    } catch (error) {
      await socket.send(socket.errorFrame(error));
    }
  }
}

/** Adds a WebSocket for each kind of view that a surface declares. */
export function addViews(app: App, { rigs, sessions, surfaces }: Service): void {
  for (const [name, view] of new Map(surfaces.flatMap(({ views }) => Object.entries(views)))) {
    const route = viewRoute(name, view);
    const attach: Handler<'/:id', typeof route> = async ({ caller, params, query }) => {
      await rigs.require(caller, params.id);
      return (socket) =>
        rigs.view(caller, params.id, name, query, {
          signal: socket.signal,
          // It ends with the socket.
          opened: (input) => void pumpInput(socket, input).catch(() => {}),
          show: (output, signal) => socket.send(output, signal),
        });
    };
    addRoute(app, sessions, `GET /v1/rigs/:id/${name}`, route, attach);
  }
}
