import { destination, type Logger, type LoggerOptions, pino } from 'pino';
import { LoggedWarnings } from './warnings.js';

/** Writes to stderr, and keeps the latest messages for the admin page. */
export function serverLogger(): { log: Logger; logged: LoggedWarnings } {
  const logged = new LoggedWarnings();
  const hooks: LoggerOptions['hooks'] = {
    logMethod(parts, write) {
      logged.add(parts.find((part) => typeof part === 'string') ?? 'A fault was logged');
      write.apply(this, parts);
    },
  };
  return { log: pino({ level: 'warn', hooks }, destination({ dest: 2, sync: true })), logged };
}
