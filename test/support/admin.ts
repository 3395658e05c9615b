import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';

/** How to reach an API server as its administrator. `ca` is also its serving certificate, and `key` is that one's key. */
export interface Access {
  server: string;
  ca: string;
  key: string;
  token: string;
}

// Idle sockets are closed long before the server would close them, which a test that is blocked in spawnSync would miss.
const agent = new Agent({ keepAlive: true, maxSockets: 16, timeout: 5000 });

/** Sends raw JSON and returns the parsed answer. Throws on any status but 2xx. */
export function send(access: Access, method: string, path: string, body?: unknown, type = 'application/json') {
  const headers = { authorization: `Bearer ${access.token}`, ...(body !== undefined && { 'content-type': type }) };
  return new Promise<any>((resolve, reject) => {
    const options = { method, headers, agent, ca: access.ca, signal: AbortSignal.timeout(30_000) };
    request(access.server + path, options, (response) => {
      const read = async () => {
        const [status = 0, answer] = [response.statusCode, await text(response)];
        if (status >= 300) throw new Error(`${method} ${path}: ${status} ${answer}`);
        return response.headers['content-type']?.includes('json') ? JSON.parse(answer) : answer;
      };
      resolve(read());
    })
      .on('error', reject)
      .end(body === undefined || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
}
