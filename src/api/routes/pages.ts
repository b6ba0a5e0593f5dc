import { readdir, readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { RigyardError } from '../../protocol/errors.js';
import type { PAGE_ROUTES } from '../../protocol/routes/pages.js';
import type { Handlers } from '../handlers.js';

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  // The terminal emulator and the component library both write style elements.
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' blob: data:",
  "font-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');

const PAGE_HEADERS = {
  'content-type': 'text/html; charset=utf-8',
  'content-security-policy': POLICY,
  'cross-origin-opener-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-cache',
};

const TYPES: Record<string, string> = {
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.woff2': 'font/woff2',
};

/** The console is one page, whatever its path, and files whose names change with their content. */
export const pageHandlers = (folder: string): Handlers<typeof PAGE_ROUTES> => ({
  'GET /': (_request, reply) => reply.redirect('/console/'),
  'GET /console': (_request, reply) => reply.redirect('/console/'),
  'GET /console/*': async (_request, reply) =>
    reply.headers(PAGE_HEADERS).send(await readFile(join(folder, 'index.html'))),
  'GET /console/assets/:name': async ({ params: { name } }, reply) => {
    const assets = join(folder, 'assets');
    if (!(await readdir(assets)).includes(name)) throw new RigyardError('not_found', 'The console has no such file.');
    reply.type(TYPES[extname(name)] ?? 'application/octet-stream');
    return reply.header('cache-control', 'max-age=31536000, immutable').send(await readFile(join(assets, name)));
  },
  'GET /openapi.json': ({ server }) => server.swagger(),
});
