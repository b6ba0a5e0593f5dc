import { once } from 'node:events';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';

export const quoted = (...words) => words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');

export function writeProgram(file, script) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}

/**
 * Puts programs in `folder/bin` that hand their arguments to functions here, so that all share one state. A function
 * gives `{ out, err, status }`, or a `script` for the program to run. `seenAt` is the folder as the programs see it.
 */
export async function servePrograms(folder, programs, seenAt = folder) {
  for (const name of Object.keys(programs)) {
    const call = `{ printf '%s\\0' ${name} "$@"; printf '\\1'; env; }`;
    const post = `curl -q -sS --noproxy '*' --unix-socket ${quoted(`${seenAt}/socket`)} --data-binary @- http://stand-in/`;
    writeProgram(join(folder, 'bin', name), `eval "$(${call} | ${post} || echo exit 1)"`);
  }
  let count = 0;
  async function serve(request, response) {
    const [words, variables] = (await text(request)).split('\0\x01');
    const [name, ...args] = words.split('\0');
    const env = Object.fromEntries([...variables.matchAll(/^(\w+)=(.*)$/gm)].map((match) => match.slice(1)));
    const { out = '', err = '', status = 0, script } = (await programs[name](args, env)) ?? {};
    if (script) return response.end(script);
    const file = `out-${count++}`;
    writeFileSync(join(folder, file), out);
    const path = quoted(`${seenAt}/${file}`);
    response.end(`cat ${path}; rm ${path}; printf %s ${quoted(err)} >&2; exit ${status}`);
  }
  // A caller that is ended midway is no fault of the stand-in's.
  const server = createServer(
    (request, response) =>
      void serve(request, response).catch((error) => response.end(`echo ${quoted(String(error))} >&2; exit 99`)),
  );
  rmSync(join(folder, 'socket'), { force: true });
  await once(server.listen(join(folder, 'socket')), 'listening');
  return server;
}
