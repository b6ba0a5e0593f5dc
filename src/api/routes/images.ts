import { z } from 'zod';
import { keyword, label } from '../../protocol/fields.js';
import { registryHost } from '../../protocol/image-reference.js';
import {
  imageList,
  imageTask,
  pruned,
  pullRequest,
  registryLogin,
  registryLoginRequest,
} from '../../protocol/images.js';
import { DEFAULT_WORKSPACE } from '../../protocol/principal.js';
import type { Service } from '../../service/service.js';
import { type App, hangUpOf, leaveBodiesAsStreams } from '../context.js';

const tags = ['images'];
const querystring = z.strictObject({ workspace: label.optional().describe("Default: the caller's") });
const wait = z.stringbool().default(false).describe('Answer once the task has ended');
const task = { tags, querystring: querystring.extend({ wait }), response: { 200: imageTask } };
const oneLogin = { tags, querystring, params: z.object({ registry: registryHost }), response: { 200: registryLogin } };

export function imageRoutes(app: App, { images }: Service): void {
  app.get(
    '/v1/images',
    { schema: { tags, querystring, summary: "List a workspace's images", response: { 200: imageList } } },
    ({ caller, query }) => images.list(caller, query.workspace ?? caller.workspace),
  );

  app.post(
    '/v1/images',
    {
      schema: {
        ...task,
        summary: 'Pull an image, and perhaps set it for a kind of rig. For an admin',
        body: pullRequest,
      },
    },
    async ({ caller, query: { workspace = caller.workspace, wait }, body }, reply) => {
      const { id } = await images.pull(caller, workspace, body);
      return images.task(caller, workspace, id, wait ? hangUpOf(reply) : undefined);
    },
  );

  app.get(
    '/v1/images/tasks/:id',
    { schema: { ...task, summary: 'How far a pull or an import is', params: z.object({ id: z.string() }) } },
    ({ caller, query, params }, reply) =>
      images.task(caller, query.workspace ?? caller.workspace, params.id, query.wait ? hangUpOf(reply) : undefined),
  );

  app.delete(
    '/v1/images',
    {
      schema: {
        tags,
        summary: 'Remove an image. Running rigs keep theirs. For an admin',
        querystring: querystring.extend({
          image: z.string().max(500).describe("Its name or digest, or a built one's id"),
        }),
        response: { 200: z.object({ removed: z.string() }) },
      },
    },
    async ({ caller, query }) => ({
      removed: await images.remove(caller, query.workspace ?? caller.workspace, query.image),
    }),
  );

  app.delete(
    '/v1/images/for/:kind',
    {
      schema: {
        tags,
        querystring,
        summary: "Give new rigs of that kind Rigyard's own image again. For an admin",
        params: z.object({ kind: keyword }),
        response: { 200: imageList },
      },
    },
    async ({ caller, query: { workspace = caller.workspace }, params }) => {
      await images.unset(caller, workspace, params.kind);
      return images.list(caller, workspace);
    },
  );

  app.post(
    '/v1/images/prune',
    {
      schema: {
        tags,
        summary: 'Remove the files that no image or rig needs. For the owner',
        response: { 200: pruned },
      },
    },
    ({ caller }) => images.prune(caller),
  );

  app.put(
    '/v1/registries/:registry',
    { schema: { ...oneLogin, summary: 'Log a workspace in to a registry. For an admin', body: registryLoginRequest } },
    ({ caller, query, params, body }) =>
      images.logins.logIn(caller, query.workspace ?? caller.workspace, params.registry, body),
  );

  app.delete(
    '/v1/registries/:registry',
    { schema: { ...oneLogin, summary: 'Forget that login. For an admin' } },
    ({ caller, query, params }) => images.logins.logOut(caller, query.workspace ?? caller.workspace, params.registry),
  );
}

/** Takes a scope of its own, in which a body is left as a stream. */
export function importRoute(app: App, { images }: Service): void {
  leaveBodiesAsStreams(app);
  app.put(
    '/v1/images/desktop',
    {
      schema: {
        ...task,
        querystring: z.strictObject({ wait }),
        summary: 'Import a qcow2 desktop, as raw bytes. For the owner',
      },
    },
    async ({ caller, query, raw }, reply) => {
      // A refusal must not take the connection with it.
      const { id } = await images.importDisk(caller, raw.iterator({ destroyOnReturn: false }));
      return images.task(caller, DEFAULT_WORKSPACE, id, query.wait ? hangUpOf(reply) : undefined);
    },
  );
}
