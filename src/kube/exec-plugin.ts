import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { forwardAbort } from '../async/cancellation.ts';
import { MoonsieveError } from '../model/errors.ts';
import { getErrorCode, tryParseJson } from './failures.ts';
import { type Endpoint, type ExecConfig, readFirstDocument } from './kubeconfig.ts';

// This file runs a kubeconfig's `exec` credential plugin, such as `aws eks get-token`, and reads the credential it
// prints.

const MAX_OUTPUT_BYTES = 1024 * 1024;
/** A credential is replaced this long before it expires, so that it does not expire on the way. */
const EXPIRY_MARGIN_MS = 10_000;

/** Go also reads a comma before the fraction of a second, and an hour of one digit. */
const timestampSchema = z
  .string()
  .transform((time) => time.replace(',', '.').replace(/T(\d):/, 'T0$1:'))
  .pipe(z.iso.datetime({ offset: true }));

const outputSchema = z.object({
  status: z
    .object({
      token: z.string().nullish(),
      clientCertificateData: z.string().nullish(),
      clientKeyData: z.string().nullish(),
      expirationTimestamp: timestampSchema.nullish(),
    })
    .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData)),
});

/** What a credential plugin printed. The certificate and key are PEM, and `expires` is in epoch milliseconds. */
export type ExecCredential = z.output<typeof outputSchema>['status'] & { expires: number };

/** Returns the plugin's input, which it gets as KUBERNETES_EXEC_INFO. */
export function buildExecInfo({ apiVersion, provideClusterInfo }: ExecConfig, settings: Endpoint['cluster']): string {
  const { extensions, 'certificate-authority': caFile, ...cluster } = settings;
  const spec = provideClusterInfo && {
    cluster: {
      ...cluster,
      ...(caFile &&
        !cluster['certificate-authority-data'] && {
          'certificate-authority-data': readFileSync(caFile, 'base64'),
        }),
      config: extensions?.find((entry) => entry?.name === 'client.authentication.k8s.io/exec')?.extension,
    },
  };
  return JSON.stringify({ apiVersion, kind: 'ExecCredential', spec: { interactive: false, ...spec } });
}

/** Returns undefined if the output, which may be JSON or YAML, holds no credential. */
function parseOutput(output: Buffer): z.output<typeof outputSchema> | undefined {
  try {
    return tryParseJson(outputSchema, output.toString()) ?? outputSchema.parse(readFirstDocument(output, 'stdout'));
  } catch {
    return undefined;
  }
}

/** The process ids of the plugins that are running. They are killed if this process crashes or calls `process.exit`. */
const running = new Set<number | undefined>();
process.on('exit', () => running.forEach(killGroup));

/** Runs a kubeconfig's `exec` plugin. Neither its arguments nor its output reach an error: both may hold secrets. */
export async function runPlugin(
  exec: ExecConfig,
  info: string,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<ExecCredential> {
  const buildError = (what: string): MoonsieveError =>
    new MoonsieveError('Unauthorized', `the credential plugin ${exec.command} ${what}`);
  if (exec.interactiveMode === 'Always') throw buildError('needs a terminal: use one that does not');
  signal.throwIfAborted();

  const env = Object.fromEntries((exec.env ?? []).flatMap((entry) => (entry?.name ? [[entry.name, entry.value]] : [])));
  const child = spawn(exec.command, exec.args ?? [], {
    env: { ...process.env, ...env, KUBERNETES_EXEC_INFO: info },
    stdio: ['ignore', 'pipe', 'ignore'],
    // The plugin gets its own process group, so that whatever it has started is killed with it.
    detached: true,
  });
  running.add(child.pid);
  let timer: NodeJS.Timeout | undefined;
  const kill = (): void => killGroup(child.pid);
  const stopForwarding = forwardAbort(signal, kill);
  let finished = false;
  const output = new Promise<Buffer>((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const timeoutMessage = `did not finish in ${timeoutMs} ms: run it by hand, or raise --credential-timeout`;
    timer = setTimeout(() => reject(buildError(timeoutMessage)), timeoutMs);
    child.on('error', (error) => reject(buildError(`cannot be run (${getErrorCode(error)}): install it`)));
    child.on('close', (code, killer) => {
      finished = true;
      if (code === 0) resolve(Buffer.concat(chunks));
      else reject(buildError(`failed with ${killer ?? `exit code ${code}`}: run it by hand to see why`));
    });
    child.stdout.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_OUTPUT_BYTES) reject(buildError('printed more than 1 MiB'));
    });
  });

  try {
    const status = parseOutput(await output)?.status;
    if (!status) throw buildError('printed no ExecCredential with a token or a client certificate');
    const expiry = status.expirationTimestamp;
    return { ...status, expires: expiry ? Date.parse(expiry) - EXPIRY_MARGIN_MS : Number.POSITIVE_INFINITY };
  } finally {
    clearTimeout(timer);
    child.stdout.destroy();
    stopForwarding();
    running.delete(child.pid);
    if (!finished) kill();
  }
}

function killGroup(pid: number | undefined): void {
  try {
    if (pid !== undefined) process.kill(-pid, 'SIGKILL');
  } catch {
    // It has ended by itself.
  }
}
