import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import type { NetworkTenant } from '../../actors/egress/network.js';
import type { Clock } from '../../actors/host/clock.js';
import { newId } from '../../actors/host/ids.js';
import { MCP_PATH, OWN_HOST, REPORT_KINDS, REPORT_PATH, type ReportKind } from '../../protocol/agents.js';
import type { Target } from '../../protocol/egress.js';
import { LIMITS } from '../../protocol/limits.js';
import { type Headers, type Reply, type Request, textReply } from '../relay/exchange.js';
import { serveHttp } from '../relay/serve-http.js';
import { Upstream } from '../relay/upstream.js';
import { readReport } from './read-report.js';

const MINUTE_MS = 60_000;
/** No other header of a guest's reaches the server. */
const MCP_HEADERS = /^(accept|content-type|content-length|transfer-encoding|last-event-id|mcp-[\w-]+)$/i;
const NO_CONTENT: Reply = { status: 204, headers: [], body: [] };

/** What `rigyard.internal` answers to the coding agent inside a rig: its MCP tools, and the reports of its hooks. */
export class OwnHost {
  private minute = { start: 0, reports: 0 };
  /** Reports are read one at a time, so that a guest cannot make the server hold many. */
  private lastReport: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly tenant: NetworkTenant,
    private readonly services: { clock: Clock; serverUrl: string },
  ) {}

  answers({ host, port }: Target): boolean {
    return host === OWN_HOST && port === 80 && this.tenant.current().spec.agent !== undefined;
  }

  serve(client: Duplex): void {
    const server = new URL(this.services.serverUrl);
    const address = { host: server.hostname.replace(/^\[|\]$/g, ''), port: Number(server.port || 80), noDelay: true };
    const upstream = new Upstream(client, async () => connect(address));
    const session = this.tenant.signInAgent();
    client.once('close', () => session[Symbol.dispose]());
    const own: Headers = [
      ['Host', server.host],
      ['Authorization', `Bearer ${session.token}`],
    ];
    serveHttp(client, async (request) => {
      const { method, url, headers } = request;
      if (url === MCP_PATH)
        return upstream.send({ ...request, headers: [...headers.filter(([name]) => MCP_HEADERS.test(name)), ...own] });
      const kind = REPORT_KINDS.find((each) => url === REPORT_PATH + each);
      if (kind && method === 'POST') return this.report(kind, request);
      return textReply(404, `This host has only ${MCP_PATH}, and ${REPORT_PATH}KIND for a POST.`);
    });
  }

  private report(kind: ReportKind, request: Request): Promise<Reply> | Reply {
    const now = this.services.clock.now();
    if (Math.abs(now - this.minute.start) >= MINUTE_MS) this.minute = { start: now, reports: 0 };
    // A turn that made too many calls still gets its step.
    const limit = LIMITS.reportsPerMinute * (kind === 'tool' ? 0.9 : 1);
    if (this.minute.reports >= limit) {
      this.tenant.count({ type: 'GuestReportsDropped', data: { count: 1 } });
      return textReply(429, `A rig can send ${LIMITS.reportsPerMinute} reports in a minute.`);
    }
    this.minute.reports++;
    const recorded = this.lastReport.then(async () => {
      const report = { report_id: newId('act'), kind, ...(await readReport(kind, request.body)) };
      await this.tenant.send({ type: 'RecordReport', report });
      return NO_CONTENT;
    });
    this.lastReport = Promise.allSettled([recorded]);
    return recorded;
  }
}
