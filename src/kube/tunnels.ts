import type { Agent } from 'node:http';
import type { RequestOptions } from 'node:https';
import { checkServerIdentity } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import type { Endpoint } from './kubeconfig.ts';

/** Sends requests through a cluster's `proxy-url`, with `fresh` unless an equal agent already has tunnels open. */
export type Tunnels = (cluster: Endpoint['cluster'], options: RequestOptions, fresh: Agent) => RequestOptions;

export function createTunnels(closed: AbortSignal): Tunnels {
  const agents = new Map<string, Agent>();
  closed.addEventListener('abort', () => {
    for (const agent of agents.values()) agent.destroy();
  });

  return (cluster, options, fresh) => {
    const { ca, cert, key, servername, rejectUnauthorized } = options;
    const id = JSON.stringify([cluster['proxy-url'], cluster.server, ca, cert, key, servername, rejectUnauthorized]);
    // client-node's agents keep no connection alive, and it has no option for that.
    const agent = agents.get(id) ?? Object.assign(fresh, { keepAlive: true });
    agents.set(id, agent);
    // Its SOCKS agent would check the certificate of an IP address against "localhost".
    const host = servername ?? urlToHttpOptions(new URL(cluster.server)).hostname ?? '';
    return { ...options, agent, checkServerIdentity: (_, peer) => checkServerIdentity(host, peer) };
  };
}
