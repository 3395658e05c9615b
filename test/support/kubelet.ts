import { createServer } from 'node:https';
import { type TestCluster, uniqueName } from './cluster.ts';
import { listen } from './network.ts';

/** A log, or how the kubelet fails to give it. */
export type LogAnswer = string | Buffer | { status: number } | { cutOnce: string } | { silent: true };

/** Registers a Node whose kubelet is at this port of the loopback address, and returns its name. */
export async function registerNode(on: TestCluster, port: number): Promise<string> {
  const node = await on.apply({ apiVersion: 'v1', kind: 'Node', metadata: { name: uniqueName('node') } });
  const addresses = [{ type: 'InternalIP', address: '127.0.0.1' }];
  await on.patch(node, { status: { addresses, daemonEndpoints: { kubeletEndpoint: { Port: port } } } }, 'status');
  return node.metadata.name;
}

/**
 * Plays the kubelet of a new Node until the test ends, so that the real API server has something to ask for `pods/log`.
 * The keys of `logs` are `POD/CONTAINER` and `POD/CONTAINER/previous`. Like a kubelet, it answers 400 for any other.
 */
export async function startKubelet(on: TestCluster) {
  const logs = new Map<string, LogAnswer>();
  const asked = new Set<string>();
  const server = createServer({ cert: on.access.ca, key: on.access.key }, (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url ?? '', 'https://127.0.0.1');
    const key = [...pathname.split('/').slice(3), ...(query.has('previous') ? ['previous'] : [])].join('/');
    asked.add(key);
    const answer = logs.get(key) ?? { status: 400 };
    if (typeof answer === 'object' && 'silent' in answer) return;
    if (typeof answer === 'object' && 'status' in answer) return void response.writeHead(answer.status).end('no');
    if (typeof answer === 'object' && 'cutOnce' in answer) {
      logs.set(key, answer.cutOnce);
      return void response.write(answer.cutOnce.slice(0, answer.cutOnce.indexOf('\n') + 1), () => response.destroy());
    }
    const text = Buffer.from(answer).toString('latin1');
    const tail = text.split(/(?<=\n)/).slice(-Number(query.get('tailLines')));
    response.end(Buffer.from(tail.join('').slice(0, Number(query.get('limitBytes'))), 'latin1'));
  });
  return { logs, asked, nodeName: await registerNode(on, await listen(server)) };
}
