import { reservePort, startServer } from './process.ts';
import { tempDir } from './temp.ts';

export interface TestRedis {
  url: string;
  port: number;
  /** Shuts down in order. */
  stop(): Promise<void>;
  /** Dies at once, as in a crash. */
  kill(): Promise<void>;
  /** Kills it if it is running, and starts it on the same port. It is empty, unless `args` asked for persistence. */
  restart(env?: NodeJS.ProcessEnv): Promise<void>;
}

/** A redis-server of the caller's own. `args` come last, so they override the defaults; a function is given the port. */
export async function startRedis(options: { args?: string[] | ((port: number) => string[]) } = {}): Promise<TestRedis> {
  const [port, dir] = [await reservePort(), tempDir()];
  const extra = typeof options.args === 'function' ? options.args(port) : (options.args ?? []);
  const args = ['--bind', '127.0.0.1', '--port', `${port}`, '--save', '', ...extra];
  const start = (env?: NodeJS.ProcessEnv) =>
    startServer('redis-server', dir, args, (log) => log.includes('Ready to accept connections'), env);
  let stop = await start();
  return {
    url: `redis://127.0.0.1:${port}`,
    port,
    stop: () => stop('SIGTERM'),
    kill: () => stop(),
    async restart(env) {
      await stop();
      stop = await start(env);
    },
  };
}
