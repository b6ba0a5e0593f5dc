import { notifications } from '@mantine/notifications';
import { messageOf } from '../../src/protocol/errors.js';

/** The same words are not shown twice at once. */
export function toast(message: string, color = 'teal'): void {
  notifications.show({ id: message, message, color, withBorder: true, autoClose: color === 'teal' ? 4000 : 8000 });
}

export function toastError(error: unknown): void {
  toast(messageOf(error), 'red');
}
