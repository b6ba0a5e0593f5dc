import { type ActionResult, formatSize } from '../../plugin/index.js';
import { FAULTS } from './faults.js';
import type { Excerpt, News } from './replies.js';
import { DOWNLOADS } from './wire.js';

type Said = Pick<ActionResult, 'summary' | 'guestTexts'>;

export function leftOut({ left_out, cursor }: Excerpt): string {
  const parts = Object.entries(left_out).map(
    ([kind, count]) => `${count} ${kind === 'text' ? 'text line' : kind}${count === 1 ? '' : 's'}`,
  );
  if (parts.length === 0) return '';
  return `Left out: ${parts.join(', ')}. To see them, extract with query, selector${cursor === null ? '' : ` or cursor=${cursor}`}.`;
}

export function tabLine({ tab, title, url }: News['page']): string {
  return `tab ${tab}: ${title ? `${JSON.stringify(title)} ` : ''}${url}`;
}

/** What a model reads of the news. All that the page chose goes in one fence, which costs less than several. */
export function tell(news: News): Said {
  const { page, changes, dialog, status } = news;
  const own = [
    ...news.mishaps.map((code) => FAULTS[code][1]),
    status !== undefined && status >= 400 && news.moved && `The site answered with status ${status}.`,
    status === 401 && news.moved && 'For basic authentication, put user:password@ before the host.',
    news.loading && 'The page is still loading.',
    dialog && FAULTS.dialog_open[1],
    news.closed_tabs.length > 0 && `Closed: tab ${news.closed_tabs.join(', ')}.`,
    changes && (changes.content === '' && !news.moved ? 'The outline is unchanged.' : leftOut(changes)),
    news.more_errors > 0 && `The console has ${news.more_errors} more errors.`,
  ];
  const guests = [
    ...news.new_tabs.map((each) => `new ${tabLine(each)}${each.active ? ' (now active)' : ''}`),
    news.moved && !news.new_tabs.some(({ active }) => active) && tabLine(page),
    news.failure && `not loaded: ${news.failure}`,
    dialog && `${dialog.type} dialog: ${JSON.stringify(dialog.message)}`,
    ...news.downloads.map(({ name, size, done }) =>
      done ? `downloaded: ${DOWNLOADS}/${name} (${formatSize(size)})` : `downloading: ${name}`,
    ),
    ...news.console_errors.map((line) => `console ${line}`),
    changes?.content,
  ];
  return {
    summary: own.filter(Boolean).join(' '),
    guestTexts: [{ label: 'page', text: guests.filter(Boolean).join('\n') }],
  };
}
