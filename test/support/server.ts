import { expect, onTestFinished } from 'vitest';
import { connect } from '../../src/client/index.ts';
import { startServer } from '../../src/server/index.ts';
import { startCli } from './cli.ts';
import { eventually } from './eventually.ts';
import { tempFile } from './temp.ts';

/**
 * Serves the API and the built console for the length of the current test, which fails if the server logs an error.
 * `tokens` is the text of a token file.
 */
export async function serveFleet(redis: string, { tokens, port = 0 }: { tokens?: string; port?: number } = {}) {
  const client = connect({ redis });
  const errors: string[] = [];
  const tokenFile = tokens === undefined ? undefined : tempFile('tokens.csv', tokens);
  const logger = { error: (_fields: object, message: string) => void errors.push(message) };
  const server = await startServer({ client, listen: { port }, tokenFile, logger });
  let stopped: Promise<void> | undefined;
  const stop = () => {
    stopped ??= server.close().then(() => client.close());
    return stopped;
  };
  onTestFinished(async () => {
    await stop();
    expect(errors).toEqual([]);
  });
  return { url: server.url, tokenFile: tokenFile as string, errors, stop, ...connectToApi(server.url) };
}

/** Runs the built CLI's `serve` on a free port. */
export async function startServerProcess(flags: string[], env?: Record<string, string>) {
  const started = startCli(['serve', '--listen', '0', ...flags], { env });
  await eventually(() => expect(started.output.stderr).toContain('server started'));
  return { ...started, url: /"url":"([^"]+)"/.exec(started.output.stderr)?.[1] ?? '' };
}

/** Returns functions that call the API of the server at `url`. A path is one under /api/v1. */
export function connectToApi(url: string) {
  const request = (path: string, token?: string, init: RequestInit = {}) =>
    fetch(`${url}/api/v1${path}`, {
      ...init,
      headers: { ...(token && { authorization: `Bearer ${token}` }), ...(init.headers as object) },
    });

  /** Returns the status and the parsed body. */
  async function ask(path: string, token?: string, init?: RequestInit): Promise<{ status: number; body: any }> {
    const response = await request(path, token, init);
    return { status: response.status, body: await response.json() };
  }

  /** Returns the body of an answer that must be a 200. */
  async function get(path: string, token?: string): Promise<any> {
    const { status, body } = await ask(path, token);
    expect({ status, body }).toMatchObject({ status: 200 });
    return body;
  }

  /** Follows `next` to the end. `path` must have a query already. */
  async function getPages(path: string, token?: string): Promise<any[]> {
    const pages = [await get(path, token)];
    while (pages.at(-1).next) pages.push(await get(`${path}&cursor=${pages.at(-1).next}`, token));
    return pages;
  }

  /** Opens /events. `received` grows as events arrive, and `ended` resolves when the stream does. */
  async function follow(query = '', token?: string, headers?: Record<string, string>) {
    const closing = new AbortController();
    onTestFinished(() => closing.abort());
    const response = await request(`/events${query}`, token, { headers, signal: closing.signal });
    expect([response.status, response.headers.get('content-type')]).toEqual([200, 'text/event-stream']);
    const received: { id?: string; event?: string; data: any }[] = [];
    async function read() {
      let rest = '';
      for await (const text of (response.body as ReadableStream).pipeThrough(new TextDecoderStream())) {
        const blocks = (rest + text).split('\n\n');
        rest = blocks.pop() ?? '';
        for (const block of blocks.filter((it) => !it.startsWith(':'))) {
          const fields = Object.fromEntries(block.split('\n').map((line) => line.split(/: (.*)/s)));
          received.push({ ...fields, data: JSON.parse(fields.data) });
        }
      }
    }
    return { received, ended: read().catch(() => {}), close: () => closing.abort() };
  }
  return { request, ask, get, getPages, follow };
}
