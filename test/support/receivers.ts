import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { ChangeEvent } from '../../src/client/index.ts';
import { findProgram } from './binaries.ts';
import { reservePort, startServer } from './process.ts';
import { tempDir, tempFile } from './temp.ts';

export interface ReceivedRequest {
  path: string;
  headers: IncomingHttpHeaders;
  text: string;
  body: any;
  time: number;
  /** It is absent while the request has not been answered. */
  status?: number;
}

/** Writes a file for `--notify`. Each receiver gets a short `groupWait`, unless it has one. */
export const writeReceivers = (...receivers: object[]) =>
  tempFile('receivers.yaml', JSON.stringify({ receivers: receivers.map((it) => ({ groupWait: '100ms', ...it })) }));

/** An HTTP server that records what is posted to it. Set `answer` to change how it answers. */
export async function startReceiver() {
  const port = await reservePort();
  const requests: ReceivedRequest[] = [];
  const accepted = () => requests.filter(({ status }) => status === 200);
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const { url: path = '', headers } = request;
    const received: ReceivedRequest = { path, headers, text: body, body: JSON.parse(body), time: Date.now() };
    requests.push(received);
    receiver.answer(response, received);
    if (response.writableEnded) received.status = response.statusCode;
  });
  const receiver = {
    url: `http://127.0.0.1:${port}/hooks/s3cr3t-t0ken`,
    port,
    requests,
    accepted,
    events: (): ChangeEvent[] => accepted().flatMap(({ body }) => body.events),
    answer: (response: ServerResponse, _request: ReceivedRequest): unknown => response.end(),
    start: () => once(server.listen(port, '127.0.0.1'), 'listening'),
    stop: () => server.close().closeAllConnections(),
  };
  await receiver.start();
  onTestFinished(receiver.stop);
  return receiver;
}

const ALERTMANAGER = ['prometheus-alertmanager', 'alertmanager'].find(findProgram);

/** Tests that need an Alertmanager are skipped without one. Under `CI=true` they run, and so fail. */
export const lacksAlertmanager = !ALERTMANAGER && process.env.CI !== 'true';

export interface Alert {
  labels: Record<string, string>;
  annotations: Record<string, string>;
  startsAt: string;
  updatedAt: string;
}

/** A real Alertmanager, which passes every alert on to `webhookUrl` at once. */
export async function startAlertmanager(webhookUrl: string) {
  const [dir, url] = [tempDir(), `http://127.0.0.1:${await reservePort()}`];
  const config = {
    route: { receiver: 'test', group_by: ['...'], group_wait: '0s', group_interval: '1s' },
    receivers: [{ name: 'test', webhook_configs: [{ url: webhookUrl }] }],
  };
  writeFileSync(join(dir, 'config.yml'), JSON.stringify(config));
  const args = [
    '--config.file=config.yml',
    '--storage.path=data',
    '--cluster.listen-address=',
    `--web.listen-address=${new URL(url).host}`,
  ];
  const start = () =>
    startServer(ALERTMANAGER ?? 'alertmanager', dir, args, async () => (await fetch(`${url}/-/ready`)).ok);
  let stop = await start();
  onTestFinished(() => stop());
  return {
    url,
    /** The alerts that fire. */
    alerts: async () => (await (await fetch(`${url}/api/v2/alerts`)).json()) as Alert[],
    stop: () => stop(),
    /** It keeps no alert on disk, so it starts again with none. */
    start: async () => {
      stop = await start();
    },
  };
}
