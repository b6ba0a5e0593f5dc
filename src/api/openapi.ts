import swagger from '@fastify/swagger';
import { jsonSchemaTransform } from 'fastify-type-provider-zod';
import { z } from 'zod';
import type { Surface } from '../plugin/surface.js';
import { actionRequest } from '../protocol/action.js';
import type { App } from './context.js';
import { problemSchema } from './problems.js';

const FAILURE = { description: 'An error', content: { 'application/problem+json': { schema: problemSchema } } };

function anyAction(surfaces: readonly Surface[]): z.ZodType {
  return z.union(
    surfaces.flatMap((surface) =>
      Object.entries(surface.actions)
        .filter(([, action]) => !action.streamOnly)
        .map(([name, { input, description }]) =>
          z
            .object({ action: z.literal(name), ...input.shape })
            .meta({ title: `${surface.name}: ${name}`, description }),
        ),
    ),
  );
}

/** Builds the OpenAPI document from the routes that are added after this. */
export function describeRoutes(app: App, surfaces: readonly Surface[], version: string): void {
  app.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'Rigyard', version },
      components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
      security: [{ token: [] }],
    },
    transform: ({ schema, ...route }) => {
      const body = schema?.body === actionRequest ? anyAction(surfaces) : schema?.body;
      const response = { ...(schema?.response as object | undefined), default: FAILURE };
      return jsonSchemaTransform({ ...route, schema: { ...schema, body, response } });
    },
  });
}
