import { destination, type Logger, type LoggerOptions, pino } from 'pino';
import { Outage } from '../events/store/store.js';
import { LoggedWarnings } from './warnings.js';

/** Whatever fails in an outage fails for one reason, which is logged this often. */
const OUTAGE_EVERY_MS = 10_000;

/** Writes to stderr, and keeps the latest messages for the admin page. */
export function serverLogger(): { log: Logger; logged: LoggedWarnings } {
  const logged = new LoggedWarnings();
  let quietUntil = 0;
  const hooks: LoggerOptions['hooks'] = {
    logMethod(parts, write) {
      const message = parts.find((part) => typeof part === 'string') ?? 'A fault was logged';
      const err: unknown = Reflect.get(Object(parts[0]), 'err');
      if (!(err instanceof Outage)) {
        logged.add(message);
        write.apply(this, parts);
      } else if (performance.now() >= quietUntil) {
        quietUntil = performance.now() + OUTAGE_EVERY_MS;
        this.warn(`${message}. ${err.message}`);
      }
    },
  };
  return { log: pino({ level: 'warn', hooks }, destination({ dest: 2, sync: true })), logged };
}
